// Compiles the stand-in's two libraries, once for each state of their sources.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const SOURCES = fileURLToPath(new URL('.', import.meta.url))
export const [DRIVER, PROVIDER] = ['libcuda.so.1', 'libonnxruntime.so']

const CACHE = join(SOURCES, '../../../.cache/gpu-stand-in')
// A library that koffi unloaded when a thread ended would lose its state.
const FLAGS = '-shared -fPIC -pthread -O2 -ftree-vectorize -g -Wall -fvisibility=hidden -Wl,-z,nodelete'.split(' ')

/** Gives the folder that holds them. */
export function buildLibraries(): string {
  const hash = createHash('sha256').update(process.arch)
  for (const name of readdirSync(SOURCES).sort()) {
    if (/\.[ch]$|^build\.ts$/.test(name)) hash.update(readFileSync(join(SOURCES, name)))
  }
  const folder = join(CACHE, hash.digest('hex').slice(0, 16))
  if (existsSync(folder)) return folder
  mkdirSync(CACHE, { recursive: true })
  const draft = mkdtempSync(`${folder}-`)
  const compile = (name: string, ...args: string[]) =>
    execFileSync('cc', [...FLAGS, '-o', join(draft, name), ...args], { cwd: SOURCES })
  try {
    compile(DRIVER, `-Wl,-soname,${DRIVER}`, 'context.c', 'memory.c', 'streams.c')
    compile(PROVIDER, 'provider.c', 'arena.c', 'runs.c', join(draft, DRIVER), '-ldl')
    renameSync(draft, folder)
  } catch (error) {
    // Another process may have finished the same build first.
    if (!existsSync(folder)) throw error
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
  return folder
}
