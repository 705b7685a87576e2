// The models that scripts seem to call. No config lists them, but their names are nearly always written out.
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'

const SCRIPT = /\.(py|[cm]?[jt]s)$/
const QUOTED = /["'`]([^"'`\s]+)(?=["'`])/g
const IN_CONFIG = /\b(?:model_name|string_value)\s*:\s*["']([^"']+)/g

/** The folder of each model, by name. */
export async function listModels(repositories: readonly string[]): Promise<Map<string, string>> {
  const folders = new Map<string, string>()
  for (const repository of repositories) {
    // The runtime says what is wrong with a repository that cannot be read.
    for (const entry of await readdir(repository, { withFileTypes: true }).catch(() => [])) {
      if (!entry.isFile() && !entry.name.startsWith('.')) folders.set(entry.name, join(repository, entry.name))
    }
  }
  return folders
}

/** `roots`, and every model whose name stands in their steps, parameters or scripts, and so on from those. */
export async function withCallees(roots: readonly string[], folders: ReadonlyMap<string, string>): Promise<string[]> {
  const wanted = new Set(roots)
  for (const model of wanted) {
    const folder = folders.get(model)
    if (folder === undefined) continue
    const names = await namesIn(join(folder, 'config.pbtxt'), IN_CONFIG)
    for (const script of await scriptsIn(folder, 3)) names.push(...(await namesIn(script, QUOTED)))
    for (const name of names) if (folders.has(name)) wanted.add(name)
  }
  return [...wanted]
}

async function namesIn(path: string, pattern: RegExp): Promise<string[]> {
  const text = await readFile(path, 'utf8').catch(() => '')
  return [...new Set(Array.from(text.matchAll(pattern), ([, name]) => name!))]
}

/** Not deep, since a model's folder may hold a whole environment. */
async function scriptsIn(folder: string, depth: number): Promise<string[]> {
  const scripts: string[] = []
  for (const name of await readdir(folder).catch(() => [])) {
    if (SCRIPT.test(name)) scripts.push(join(folder, name))
    else if (depth > 1 && name !== 'node_modules') scripts.push(...(await scriptsIn(join(folder, name), depth - 1)))
  }
  return scripts
}
