import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { readSafetensors, type StoredTensor } from '../safetensors.ts'
import { ENCODINGS, type GgufType } from './encodings.ts'
import { ggufBytes } from './file.ts'
import { llamaMetadata, llamaTensors, readLlama } from './llama.ts'
import { readJson, refuse } from './source.ts'
import { vocabularyMetadata } from './vocabulary.ts'

const QUANTIZATION_VERSION = 2

/**
 * Writes the model in `folder`, which is laid out as on the hub, as a GGUF file. It holds only a piece of the weights
 * in memory, and `target` appears whole or not at all. A model that it cannot convert exactly gets INVALID_ARG.
 */
export async function convertToGguf(
  folder: string,
  target: string,
  type: GgufType,
  signal?: AbortSignal,
): Promise<void> {
  const llama = readLlama(folder)
  const metadata = {
    ...llamaMetadata(llama),
    'general.file_type': ENCODINGS[type].fileType,
    'general.quantization_version': QUANTIZATION_VERSION,
    ...vocabularyMetadata(folder, llama.vocabulary),
  }
  const tensors = llamaTensors(llama, readWeights(folder), type)
  const partial = `${target}.${randomUUID()}.partial`
  await mkdir(dirname(target), { recursive: true })
  try {
    await writeFile(partial, ggufBytes(metadata, tensors), { signal })
    await rename(partial, target)
  } finally {
    await rm(partial, { force: true })
  }
}

/** Throws what `convertToGguf` would for the config and the tokenizer, so that no weights are downloaded in vain. */
export function checkConvertible(folder: string): void {
  vocabularyMetadata(folder, readLlama(folder).vocabulary)
}

function readWeights(folder: string): Map<string, StoredTensor> {
  const shards = readJson<{ weight_map?: Record<string, string> }>(folder, 'model.safetensors.index.json')?.weight_map
  const files = new Set(shards ? Object.values(shards) : ['model.safetensors'])
  return new Map(
    [...files].flatMap((file) => {
      if (file !== basename(file) || !existsSync(join(folder, file))) refuse(`its folder has no ${file}`)
      return [...readSafetensors(join(folder, file))]
    }),
  )
}
