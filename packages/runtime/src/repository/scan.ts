// What is on disk: model folders, their configs and their version folders.
import { readdir, readFile, stat } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { backendsWith, type BackendDefinition } from '@consort/backends'
import { checkConfigSize, type Diagnostic } from '@consort/config'
import { decodeText } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'
import { holdsModelFiles, misnamedConfig } from './misplaced.ts'

const CONFIG_FILES = ['config.pbtxt', 'ensemble_config.pbtxt']
const SKIPPED = 'this folder is skipped, since it has neither a config.pbtxt nor a version folder such as 1/'
const SKIPPED_FIX = 'move it out of the repository, where Triton refuses it, or start its name with a dot'
const NEVER_MODELS = ['__pycache__', 'node_modules', 'lost+found', '__MACOSX']
const VERSION = /^(0|[1-9]\d{0,14})$/

export interface ModelFolder {
  readonly name: string
  readonly directory: string
  /** The config file, or the folder itself when it has none. */
  readonly file: string
  readonly text: string | undefined
  readonly versions: readonly number[]
  /** Those that its config may name. */
  readonly backends: readonly BackendDefinition[]
}

export interface Listing {
  /** The folders of each name. More than one is an error. */
  readonly models: ReadonlyMap<string, readonly string[]>
  /** A warning for each folder that holds no model. */
  readonly strays: readonly Diagnostic[]
}

export class Repositories {
  readonly #paths: readonly string[]
  readonly backendDirectory: string | undefined
  readonly #configName: string | undefined

  /** A model's `configs/NAME.pbtxt`, if it has one for `modelConfigName`, takes the place of its config file. */
  constructor(
    paths: readonly string[],
    options: { modelConfigName?: string | undefined; backendDirectory?: string | undefined },
  ) {
    this.#paths = paths
    this.backendDirectory = options.backendDirectory
    this.#configName = options.modelConfigName
  }

  /** Throws if one of the paths cannot be a repository. */
  async list(): Promise<Listing> {
    const models = new Map<string, string[]>()
    const strays: Diagnostic[] = []
    for (const repository of this.#paths) {
      for (const model of await listModels(repository)) {
        const file = join(repository, model)
        if (await this.#holdsModel(file)) models.set(model, [...(models.get(model) ?? []), file])
        else strays.push({ severity: 'warning', model, file, message: SKIPPED, code: 'not-a-model', fix: SKIPPED_FIX })
      }
    }
    return { models, strays }
  }

  async locate(name: string): Promise<string[]> {
    const directories = isModelName(name) ? this.#paths.map((repository) => join(repository, name)) : []
    const holdsModel = await Promise.all(directories.map((directory) => this.#holdsModel(directory)))
    const found = directories.filter((_, at) => holdsModel[at])
    const isExact = await Promise.all(found.map(isSpelledSo))
    return found.filter((_, at) => isExact[at])
  }

  /** Gives no folder if there is an error. */
  async read(name: string, [directory, twin]: readonly string[]) {
    const diagnostics: Diagnostic[] = []
    const place = { model: name, file: twin ?? directory! }
    const fail = (message: string, fix?: string): undefined =>
      void diagnostics.push({ severity: 'error', ...place, message, ...(fix && { fix }) })
    const warn = (message: string) =>
      diagnostics.push({ severity: 'warning', ...place, message, code: 'unread-config' })
    if (twin) return { folder: fail(`it is also in ${directory}`, 'rename or remove one of the two'), diagnostics }
    const folder = await this.#readFolder(name, directory!, warn).catch((error: unknown) =>
      fail(`its folder cannot be read: ${messageOf(error)}`),
    )
    return { folder, diagnostics }
  }

  async #readFolder(name: string, directory: string, warn: (message: string) => void): Promise<ModelFolder> {
    const { configs, versions } = await this.#survey(directory)
    const [config, unused] = configs
    if (unused && CONFIG_FILES.includes(config!)) warn(`${unused} is not read, since there is a ${config}`)
    const misnamed = !config && (await misnamedConfig(directory))
    if (misnamed) warn(misnamed)
    const file = config ? join(directory, config) : directory
    if (config) checkConfigSize((await stat(file)).size)
    const text = config && decodeText(await readFile(file))
    return { name, directory, file, text, versions, backends: await backendsWith(this.backendDirectory) }
  }

  /** A folder that cannot be read counts, so that its error is told. */
  #holdsModel(directory: string): Promise<boolean> {
    return this.#survey(directory).then(
      ({ configs, versions }) => configs.length + versions.length > 0,
      ({ code }: NodeJS.ErrnoException) => !['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(code!),
    )
  }

  /** The config files are in order of preference. */
  async #survey(directory: string): Promise<{ configs: string[]; versions: number[] }> {
    const names = await readdir(directory)
    const numbered = names.filter((entry) => VERSION.test(entry))
    const configs = CONFIG_FILES.filter((file) => names.includes(file))
    const named = this.#configName && join('configs', `${this.#configName}.pbtxt`)
    if (named && (await stat(join(directory, named)).catch(() => undefined))) configs.unshift(named)
    return { configs, versions: (await subfolders(directory, numbered)).map(Number) }
  }
}

/** Whether a folder of this name, directly in a repository, can be a model. */
export function isModelName(name: string): boolean {
  return /^[^./\\\0][^/\\\0]{0,254}$/.test(name) && !NEVER_MODELS.includes(name)
}

/** macOS and Windows find the folder `resnet` as `ResNet` too, which would then be loaded as a second model. */
function isSpelledSo(directory: string): Promise<boolean> {
  return readdir(dirname(directory)).then(
    (names) => names.includes(basename(directory)),
    () => true,
  )
}

async function listModels(repository: string): Promise<string[]> {
  const names = await readdir(repository).catch((error: unknown) => {
    throw invalidArgument(`the model repository cannot be read: ${messageOf(error)}`)
  })
  const versions = names.filter((name) => VERSION.test(name))
  if (CONFIG_FILES.some((file) => names.includes(file)) || (await holdsModelFiles(repository, versions))) {
    throw invalidArgument(
      `${repository} is one model's folder; the repository is the folder above it, ${dirname(repository)}`,
    )
  }
  return subfolders(repository, names.filter(isModelName))
}

/** Follows symbolic links. */
async function subfolders(parent: string, names: readonly string[]): Promise<string[]> {
  const stats = await Promise.all(names.map((name) => stat(join(parent, name)).catch(() => undefined)))
  return names.filter((_, index) => stats[index]?.isDirectory()).sort()
}
