// Folders that are laid out nearly right.
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { BACKENDS } from '@consort/backends'

const MODEL_FILE_NAMES = BACKENDS.flatMap(({ files }) => files)

/** For a model that has no config, which only its version folders give away. */
export async function holdsModelFiles(directory: string, versions: readonly string[]): Promise<boolean> {
  const listings = await Promise.all(versions.map((version) => readdir(join(directory, version)).catch(() => [])))
  // A model may have a number for a name, and a folder inside it for each version.
  const isVersion = (names: string[]) => !names.some((name) => /^\d+$|\.pbtxt$/.test(name))
  return listings.some((names) => isVersion(names) && names.some((name) => MODEL_FILE_NAMES.includes(name)))
}

/** For a model's folder with no config: a warning if it holds one that was saved under another name. */
export async function misnamedConfig(directory: string): Promise<string | undefined> {
  const name = (await readdir(directory)).find((name) => /\.pbtxt(\.txt)?$|^config\.(txt|pbtx|pbtext)$/i.test(name))
  return name && `${name} is not read; if it is the config, name it config.pbtxt`
}
