// Language models for the tests and the bench.
import { symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { findLlamaEngine } from '../packages/backends/src/llama/location.ts'
import { writeModel } from './generate.ts'

export { smolLm, smolLmFolder } from './examples/smollm.ts'

const isAbsent = !findLlamaEngine() && !process.env.CONSORT_REQUIRE_FRAMEWORKS

/** Options for a test that needs llama.cpp. */
export const NEEDS_LLAMA = { skip: isAbsent && 'run `npm run consort -- install-llama` first', timeout: 600_000 }

/** Adds a model that links to a GGUF file. It has one thread unless `parameters` differ, since tests run side by side. */
export function writeLanguageModel(
  repository: string,
  name: string,
  gguf: string,
  parameters: Record<string, string | number | boolean> = {},
  moreConfig = '',
): void {
  const lines = Object.entries({ threads: 1, context_size: 1024, ...parameters }).map(
    ([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`,
  )
  const config = ['backend: "llama"', 'openai { routes: ["chat", "completions"] }', ...lines, moreConfig].join('\n')
  writeModel(repository, name, config, { '1/': '' })
  symlinkSync(resolve(gguf), join(repository, name, '1/model.gguf'))
}
