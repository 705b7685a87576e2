import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** Contents by path within a model's folder, such as `1/model.onnx`. A path that ends in `/` is an empty folder. */
export type Files = Readonly<Record<string, string | Uint8Array>>

export interface ModelFolder {
  readonly name: string
  readonly config: string
  readonly files: Files
}

/** Writes a model over whatever is there, and returns its folder. Without `config` there is no config.pbtxt. */
export function writeModel(repository: string, name: string, config: string | undefined, files: Files = {}): string {
  const folder = join(repository, name)
  mkdirSync(folder, { recursive: true })
  if (config !== undefined) writeFileSync(join(folder, 'config.pbtxt'), config)
  for (const [file, content] of Object.entries(files)) {
    const path = join(folder, file)
    if (file.endsWith('/')) {
      mkdirSync(path, { recursive: true })
    } else {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, content)
    }
  }
  return folder
}

/** Whether a different model has this name. The same one, even in other versions, is no clash. */
export function clashes(repository: string, { name, config, files }: ModelFolder): boolean {
  const folder = join(repository, name)
  if (!existsSync(folder) || readdirSync(folder).length === 0) return false
  if (!existsSync(join(folder, 'config.pbtxt'))) return true
  return Object.entries({ ...files, 'config.pbtxt': config }).some(([file, content]) => {
    const path = join(folder, file)
    return !file.endsWith('/') && existsSync(path) && !readFileSync(path).equals(Buffer.from(content))
  })
}
