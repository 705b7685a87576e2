import { installLlama, LLAMA_BUILDS, LLAMA_VERSION, type LlamaBuild } from '@consort/backends'
import { Option, type Command } from 'commander'

const AFTER_HELP = `
It runs npm, and installs into the package, or into the folder that CONSORT_LLAMA_DIR names. Nothing is compiled.
Run it again to check and repair an install.

Example:
  consort install-llama --build cuda`

export function addInstallLlama(program: Command): void {
  const build = new Option('--build <name>', 'which build to fetch (default: cuda if this machine has a GPU)')
  program
    .command('install-llama')
    .description('fetch llama.cpp, which runs language models in GGUF files')
    .addOption(build.choices(LLAMA_BUILDS))
    .addHelpText('after', AFTER_HELP)
    .action(async (flags: { build?: LlamaBuild }) => {
      const stop = new AbortController()
      for (const signal of ['SIGINT', 'SIGTERM']) {
        process.once(signal, () => stop.abort(new Error('it was interrupted, and has installed nothing')))
      }
      const { build, folder } = await installLlama({
        build: flags.build,
        signal: stop.signal,
        onFetch: (build) =>
          console.error(`Fetching node-llama-cpp ${LLAMA_VERSION} and its ${build} build with npm...`),
      })
      console.log(`llama.cpp's ${build} build is installed in ${folder}.`)
    })
}
