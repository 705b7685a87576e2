// Files that a clone made without Git LFS has left as pointers.
import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { LoadProblem, type BackendDefinition } from '@consort/backends'
import { IS_LFS_POINTER, isLfsPointer, LARGEST_POINTER_BYTES } from '@consort/config'

/** A model's folder may hold a whole Python environment. */
const MOST_ENTRIES = 500

/** Throws if the model's file, or weights that it names, are pointers. Others, it may not need: they give warnings. */
export async function checkPointers(
  modelFile: string,
  backend: BackendDefinition,
  versionDirectory: string,
): Promise<string[]> {
  if (await isPointer(modelFile)) throw new LoadProblem(`${modelFile} ${IS_LFS_POINTER}`)
  const pointers = await pointersUnder(versionDirectory)
  const weights = pointers.length > 0 && backend.weightFiles?.(modelFile).find((path) => pointers.includes(path))
  if (weights) throw new LoadProblem(`${weights} ${IS_LFS_POINTER}`)
  return pointers.map((path) => `${path} ${IS_LFS_POINTER}`)
}

/** The nearest come first. */
async function pointersUnder(directory: string): Promise<string[]> {
  const paths = [directory]
  for (const path of paths) {
    const names = await readdir(path).catch(() => [])
    const visible = names.filter((name) => !name.startsWith('.')).slice(0, MOST_ENTRIES - paths.length)
    paths.push(...visible.map((name) => join(path, name)))
  }
  const found = await Promise.all(paths.map(isPointer))
  return paths.filter((_, index) => found[index])
}

async function isPointer(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined)
  if (!stats?.isFile() || stats.size > LARGEST_POINTER_BYTES) return false
  return isLfsPointer(await readFile(path, 'latin1').catch(() => ''))
}
