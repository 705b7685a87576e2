// What the parts of the converter share: reading the model's files, and refusing the model.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { invalidArgument, messageOf } from '@consort/tensor'

export function refuse(reason: string): never {
  throw invalidArgument(
    `this model cannot be converted to GGUF here, because ${reason}. Use a repository of it whose name ends in -GGUF, ` +
      `or convert it with llama.cpp's convert_hf_to_gguf.py`,
  )
}

export function readText(folder: string, file: string): string | undefined {
  return existsSync(join(folder, file)) ? readFileSync(join(folder, file), 'utf8') : undefined
}

/** Undefined if there is no such file. */
export function readJson<Content>(folder: string, file: string): Content | undefined {
  try {
    return JSON.parse(readText(folder, file) ?? 'null') ?? undefined
  } catch (error) {
    refuse(`its ${file} cannot be read (${messageOf(error)})`)
  }
}
