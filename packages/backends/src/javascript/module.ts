import { Console } from 'node:console'
import { Writable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import type { JavaScriptModel, ModelContext, ModelRequest } from './api.ts'

/** Only its config says whether it is decoupled, and nothing that it gives can be trusted to fit a type. */
export interface AnyModel extends Omit<JavaScriptModel, 'execute'> {
  execute?(request: ModelRequest, context: ModelContext): unknown
}

export async function importModel(path: string): Promise<AnyModel> {
  const url = pathToFileURL(path).href
  // The TypeScript loader takes time and memory, so only models that need it pay for it.
  const module: unknown = /\.[cm]?ts$/.test(path)
    ? await (await import('tsx/esm/api')).tsImport(url, { parentURL: import.meta.url, tsconfig: false })
    : await import(url)
  // A default export is wrapped once more when TypeScript is compiled to CommonJS.
  for (let model = module as AnyModel & { default?: unknown }, depth = 0; model && depth < 3; depth++) {
    if (typeof (model.execute ?? model.executeBatch) === 'function') return model
    model = model.default as typeof model
  }
  throw new Error(`${path} exports neither an execute nor an executeBatch function`)
}

/** Left alone, each line of a `console` call would be an entry of the log, and come late. */
export function redirectConsole(log: ModelContext['log']): void {
  const sink = (write: (message: string) => void): Writable =>
    new Writable({
      write(chunk: Buffer, _encoding, done) {
        write(chunk.toString().trimEnd())
        done()
      },
    })
  Object.assign(console, new Console({ stdout: sink(log.info), stderr: sink(log.warn) }))
}
