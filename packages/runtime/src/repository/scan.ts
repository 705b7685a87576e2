// What is on disk: model folders, their configs and their version folders.
import { readdir, readFile, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Diagnostic } from '@consort/config'
import { decodeText } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'

const CONFIG_FILES = ['config.pbtxt', 'ensemble_config.pbtxt']
const VERSION = /^(0|[1-9]\d{0,14})$/

export interface ModelFolder {
  readonly name: string
  readonly directory: string
  /** The config file, or the folder itself when it has none. */
  readonly file: string
  readonly text: string | undefined
  readonly versions: readonly number[]
}

export interface Scan {
  readonly folders: ModelFolder[]
  /** A model with an error here is not among `folders`. */
  readonly diagnostics: Diagnostic[]
}

/** Throws if one of `repositories` cannot be one. */
export async function scanRepositories(repositories: readonly string[]): Promise<Scan> {
  const folders = new Map<string, ModelFolder>()
  const diagnostics: Diagnostic[] = []
  for (const repository of repositories) {
    for (const name of await listModels(repository)) {
      const directory = join(repository, name)
      const report = (severity: Diagnostic['severity'], message: string): void => {
        diagnostics.push({ severity, model: name, file: directory, message })
      }
      try {
        const folder = await readFolder(name, directory, report)
        if (folder && folders.has(name)) report('error', `it is also in ${folders.get(name)!.directory}`)
        else if (folder) folders.set(name, folder)
      } catch (error) {
        report('error', `its folder cannot be read: ${messageOf(error)}`)
      }
    }
  }
  for (const { severity, model } of diagnostics) if (severity === 'error') folders.delete(model)
  return { folders: [...folders.values()], diagnostics }
}

async function listModels(repository: string): Promise<string[]> {
  const names = await readdir(repository).catch((error: unknown) => {
    throw invalidArgument(`the model repository cannot be read: ${messageOf(error)}`)
  })
  if (CONFIG_FILES.some((file) => names.includes(file))) {
    throw invalidArgument(
      `${repository} is one model's folder; the repository is the folder above it, ${dirname(repository)}`,
    )
  }
  return subfolders(
    repository,
    names.filter((name) => !name.startsWith('.') && name !== '__pycache__' && name !== 'node_modules'),
  )
}

async function readFolder(
  name: string,
  directory: string,
  report: (severity: 'warning', message: string) => void,
): Promise<ModelFolder | undefined> {
  const names = await readdir(directory)
  const numbered = names.filter((entry) => VERSION.test(entry))
  const versions = (await subfolders(directory, numbered)).map(Number)
  const [config, unused] = CONFIG_FILES.filter((file) => names.includes(file))
  if (unused) report('warning', `${unused} is not read, since there is a ${config}`)
  if (!config && versions.length === 0) {
    report('warning', 'this folder is skipped, since it has neither a config.pbtxt nor a version folder such as 1/')
    return undefined
  }
  const file = config ? join(directory, config) : directory
  return { name, directory, file, text: config && decodeText(await readFile(file)), versions }
}

/** Follows symbolic links. */
async function subfolders(parent: string, names: readonly string[]): Promise<string[]> {
  const stats = await Promise.all(names.map((name) => stat(join(parent, name)).catch(() => undefined)))
  return names.filter((_, index) => stats[index]?.isDirectory()).sort()
}
