// A language model, from GGUF files or converted to one.
import { createReadStream, createWriteStream } from 'node:fs'
import { link, realpath } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { openai } from './config-text.ts'
import type { ModelFiles } from './files.ts'
import type { ModelFolders } from './folders.ts'
import { checkConvertible, convertToGguf } from './gguf/convert.ts'
import { GGUF_TYPES } from './gguf/encodings.ts'
import { ggufParts, ggufStem } from './gguf-files.ts'
import { TUNING } from './tuning.ts'
import { hasSafetensors, lacksSafetensors, linkSmallFiles, linkWeights } from './weights.ts'

/** A GGUF file's settings come before its vocabulary, and take far less than this. */
const HEADER_BYTES = 2 ** 15
const FILE = 'model.gguf'

/** Makes `target` have the content of `original`. */
export type PlaceFile = (original: string, target: string, signal: AbortSignal) => Promise<void>

/** A hard link takes no space, and outlives the original's name. It cannot cross to another file system. */
export const linkOrCopy: PlaceFile = async (original, target, signal) => {
  const copy = () =>
    pipeline(createReadStream(original, { highWaterMark: 2 ** 20 }), createWriteStream(target), { signal })
  await link(await realpath(original), target).catch(copy)
}

export async function writeGguf(folders: ModelFolders, files: ModelFiles, name: string, place: PlaceFile) {
  const parts = ggufParts(name)
  const missing = parts.find((part) => !files.has(part))
  if (missing) throw new Error(`its part ${missing} is missing`)
  // llama.cpp finds the other parts by the first one's name.
  const targets = parts.map((part) => (parts.length > 1 ? `model${part.slice(ggufStem(part).length)}` : FILE))
  for (const [index, part] of parts.entries()) {
    const path = await files.path(part)
    await checkHeader(path, part)
    await place(path, await folders.pathOf(undefined, `1/${targets[index]}`), folders.context.signal)
  }
  await writeConfig(folders, targets[0]!)
}

async function checkHeader(path: string, name: string): Promise<void> {
  const header = (await buffer(createReadStream(path, { end: HEADER_BYTES }))).toString('latin1')
  if (!header.startsWith('GGUF'))
    throw new Error(`${name} is not a GGUF file. For a model in another format, name its folder`)
  if (header.includes('.pooling_type')) {
    throw new Error(
      `${name} is an embedder or a reranker, and a GGUF file must be a chat model. Add the original model`,
    )
  }
}

export async function writeConverted(folders: ModelFolders, files: ModelFiles, quantisation: string | undefined) {
  const type = GGUF_TYPES.find((type) => type === (quantisation?.toUpperCase() ?? TUNING.ggufType))
  if (!type) {
    const choices = GGUF_TYPES.map((type) => `:${type}`).join(', ')
    throw new Error(`it has no GGUF files, and can be converted only to ${choices}. For others, use a -GGUF repository`)
  }
  const source = await folders.temporaryFolder()
  await linkSmallFiles(files, source)
  checkConvertible(source)
  if (!hasSafetensors(files)) throw new Error(`it has ${lacksSafetensors(files)}`)
  await linkWeights(files, source)
  folders.context.onStep(`converting it to GGUF, as ${type}`)
  await convertToGguf(source, await folders.pathOf(undefined, `1/${FILE}`), type, folders.context.signal)
  await writeConfig(folders, FILE)
}

async function writeConfig(folders: ModelFolders, file: string): Promise<void> {
  await folders.writeConfig(
    undefined,
    'A language model, which llama.cpp runs.',
    'backend: "llama"',
    file !== FILE && `default_model_filename: "${file}"`,
    openai(['chat', 'completions'], folders.identity.aliases),
  )
}
