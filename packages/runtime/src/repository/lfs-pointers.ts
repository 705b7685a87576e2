// Files that a clone made without Git LFS has left as pointers.
import { readdir, readFile, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { IS_LFS_POINTER, isLfsPointer } from '@consort/config'
import { LoadProblem } from './problem.ts'

const LARGEST_POINTER_BYTES = 1024
/** A graph whose weights are elsewhere is small. */
const LARGEST_GRAPH_BYTES = 2 ** 26
/** In a graph, the bytes before the length and the name of a file of weights. */
const LOCATION = Buffer.from('\x0a\x08location\x12')
/** A model's folder may hold a whole Python environment. */
const MOST_ENTRIES = 500

/** Reads a file that a config names. */
export async function readRealFile(path: string): Promise<Buffer> {
  const bytes = await readFile(path)
  if (isLfsPointer(bytes.toString('latin1', 0, LARGEST_POINTER_BYTES))) throw new Error(`${path} ${IS_LFS_POINTER}`)
  return bytes
}

/** Throws if the model's file, or weights that its ONNX graph names, are pointers. Others, it may not need: they give warnings. */
export async function checkPointers(modelFile: string, isOnnx: boolean, versionDirectory: string): Promise<string[]> {
  if (await isPointer(modelFile)) throw new LoadProblem(`${modelFile} ${IS_LFS_POINTER}`)
  const pointers = await pointersUnder(versionDirectory)
  if (isOnnx && pointers.length > 0 && (await stat(modelFile)).size <= LARGEST_GRAPH_BYTES) {
    const named = weightFiles(await readFile(modelFile)).map((file) => join(dirname(modelFile), file))
    const weights = pointers.find((path) => named.includes(path))
    if (weights) throw new LoadProblem(`${weights} ${IS_LFS_POINTER}`)
  }
  return pointers.map((path) => `${path} ${IS_LFS_POINTER}`)
}

function weightFiles(graph: Buffer): string[] {
  const files = new Set<string>()
  for (let at = graph.indexOf(LOCATION); at !== -1; at = graph.indexOf(LOCATION, at + 1)) {
    const start = at + LOCATION.length + 1
    files.add(graph.toString('utf8', start, start + (graph[start - 1] ?? 0)))
  }
  return [...files]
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
