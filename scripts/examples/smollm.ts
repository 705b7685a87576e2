// SmolLM2-135M-Instruct as a GGUF file, for the example `answer`, the tests and the bench.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { convertToGguf } from '../../packages/hub/src/gguf/convert.ts'
import type { GgufType } from '../../packages/hub/src/gguf/encodings.ts'
import { linkAtomically } from './files.ts'
import { defaultHub, type Source } from './hub.ts'

const CONVERTER = fileURLToPath(new URL('../../packages/hub/src/gguf', import.meta.url))
const repository = 'HuggingFaceTB/SmolLM2-135M-Instruct'

export const SMOLLM_SOURCES: readonly Source[] = [
  {
    repository,
    path: 'config.json',
    byteLength: 861,
    sha256: '8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a',
  },
  {
    repository,
    path: 'tokenizer_config.json',
    byteLength: 3764,
    sha256: '4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df',
  },
  {
    repository,
    path: 'tokenizer.json',
    byteLength: 2_104_556,
    sha256: '9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c',
  },
  {
    repository,
    path: 'model.safetensors',
    byteLength: 269_060_552,
    sha256: '5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c',
  },
]

/** Changes whenever the files that `smolLm` makes may. */
export function smolLmRecipe(): string {
  const hash = createHash('sha256').update(JSON.stringify(SMOLLM_SOURCES))
  for (const file of readdirSync(CONVERTER).sort()) hash.update(readFileSync(join(CONVERTER, file)))
  return hash.digest('hex').slice(0, 16)
}

/** The path of the file, which is made once, and again when the converter changes. */
export async function smolLm(type: GgufType, hub = defaultHub()): Promise<string> {
  const [cache, recipe] = [join(hub.cacheDirectory, 'smollm'), smolLmRecipe()]
  const target = join(cache, recipe, `smollm-${type}.gguf`)
  if (existsSync(target)) return target

  await convertToGguf(await smolLmFolder(hub), target, type)
  for (const older of readdirSync(cache))
    if (older !== recipe) rmSync(join(cache, older), { recursive: true, force: true })
  return target
}

/** The path of a folder with the model's files as the hub has them, which transformers can load. */
export async function smolLmFolder(hub = defaultHub()): Promise<string> {
  const folder = join(hub.cacheDirectory, 'SmolLM2-135M-Instruct')
  for (const source of SMOLLM_SOURCES) linkAtomically(await hub.locate(source), join(folder, source.path))
  return folder
}
