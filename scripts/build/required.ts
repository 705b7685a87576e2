import type { Plugin } from 'esbuild'

/** The CommonJS packages that every start needs. */
const PACKAGES = /^(commander|damerau-levenshtein|pino|piscina|protobufjs)(\/|$)/

/** Turns their imports into `require`. To import one, Node first scans its source for exports, which is slow. */
export const required: Plugin = {
  name: 'required',
  setup(builder) {
    builder.onResolve({ filter: PACKAGES }, ({ path }) => ({ path, namespace: 'required', sideEffects: false }))
    builder.onLoad({ filter: /./, namespace: 'required' }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => name !== 'default' && /^\w+$/.test(name))
      const lines = [
        `import { createRequire } from 'node:module'`,
        `const library = createRequire(import.meta.url)('${path}')`,
        'export default library',
        // Marked as pure, so that those which nothing uses are left out.
        ...names.map((name) => `export const ${name} = /* @__PURE__ */ (() => library.${name})()`),
      ]
      return { contents: lines.join('\n') }
    })
  },
}
