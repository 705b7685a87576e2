import { readdir, stat } from 'node:fs/promises'
import { extname, join } from 'node:path'
import { backendOfDraft, BACKENDS, findSharedFile, LoadProblem, type BackendDefinition } from '@consort/backends'
import { didYouMean, foreignBackendOf, lacksBackend, type ConfigDraft } from '@consort/config'
import type { ModelFolder } from './scan.ts'

const GUESSED = BACKENDS.filter(({ isGuessed }) => isGuessed)
/** The extension of a model's file, by names that people take for a backend's. */
const EXTENSIONS = new Map(
  Object.entries({ typescript: 'ts', node: 'js', nodejs: 'js', torch: 'pt', torchscript: 'pt', libtorch: 'pt' }),
)
const SCRIPT_FILE = /\.(py|m?js|ts)$/
const WEIGHTS_FILE = /\.(pkl|pickle|joblib|safetensors|bin|ckpt|h5|keras|gguf|np[yz])$/i
const FIELD = ['default_model_filename']

/** Both are empty for a backend that takes no file. */
export interface ModelFile {
  /** As it stands in the version's folder. */
  readonly filename: string
  readonly path: string
}

/** The backend that the config names, or else the one whose file is in the version's folder. */
export async function chooseBackend(
  draft: ConfigDraft,
  folder: ModelFolder,
  version: number,
): Promise<BackendDefinition> {
  const { backend } = draft
  const named = backendOfDraft(draft)
  if (named) return named
  if (backend !== undefined) {
    const names = folder.backends.map(({ name }) => name)
    // Such as 'onnx', which is too short to count as a misspelling.
    const begun = names.find((name) => name.startsWith(backend.slice(0, 4).toLowerCase()))
    const meant = languageHint(backend) || didYouMean(backend, names) || (begun && `; did you mean '${begun}'?`)
    const message = meant ? `there is no backend '${backend}'${meant}` : lacksBackend(backend)
    throw new LoadProblem(message, draft.backendField)
  }
  const versionDirectory = join(folder.directory, String(version))
  const names = await readdir(versionDirectory)
  const found = GUESSED.find(({ files }) => files.some((file) => names.includes(file)))
  if (found) return found
  for (const name of names) {
    const foreign = foreignBackendOf(name)
    if (foreign) throw new LoadProblem(`${versionDirectory} holds ${name}, but ${lacksBackend(foreign)}`)
  }
  const known = GUESSED.flatMap(({ files }) => files)
  throw new LoadProblem(
    `its config names no backend, and ${versionDirectory} holds none of ${known.join(', ')}${renameHint(known, names)}`,
    [],
    `put the model's file there, or set 'backend'`,
  )
}

export async function findModelFile(
  draft: ConfigDraft,
  backend: BackendDefinition,
  modelDirectory: string,
  version: number,
): Promise<ModelFile> {
  const candidates = draft.modelFilename ? [draft.modelFilename] : (backend.filesFor?.(draft) ?? backend.files)
  if (!candidates[0]) return { filename: '', path: '' }
  if (backend.isVersionless)
    return { filename: candidates[0], path: await findSharedFile(modelDirectory, version, candidates[0], FIELD) }
  const directory = join(modelDirectory, String(version))
  checkIsCode(draft, backend)
  for (const filename of candidates) {
    const path = join(directory, filename)
    const stats = await stat(path).catch(() => undefined)
    if (stats) return { filename, path: stats.isDirectory() ? join(path, backend.fileInFolder ?? '') : path }
  }
  const hint = renameHint(candidates, await readdir(directory))
  const fix = `put the model's file there, or give its name in 'default_model_filename'`
  throw new LoadProblem(`${directory} holds no ${candidates.join(' or ')}${hint}`, FIELD, fix)
}

function backendTaking(extension: string): BackendDefinition | undefined {
  return GUESSED.find(({ files }) => files.some((file) => extname(file) === extension))
}

/** For a backend that is named after a language, or after its files' extension. */
function languageHint(written: string): string {
  const name = written.toLowerCase()
  const extension = `.${EXTENSIONS.get(name) ?? name}`
  const backend = backendTaking(extension)
  return backend ? `; did you mean '${backend.name}', which runs a model${extension}?` : ''
}

/** Throws if what a config names as a script's code is a trained model, which would fail as a syntax error. */
function checkIsCode({ modelFilename: filename }: ConfigDraft, { name, files }: BackendDefinition): void {
  const extension = extname(filename ?? '').toLowerCase()
  if (!filename || !SCRIPT_FILE.test(files[0] ?? '') || SCRIPT_FILE.test(filename)) return
  const other = backendTaking(extension)?.name ?? foreignBackendOf(filename)
  if (other === undefined && !WEIGHTS_FILE.test(filename)) return
  const load = `remove 'default_model_filename', and load the file in ${files[0]}`
  const fix = other === undefined ? load : `write backend: "${other}" to serve it with no code, or ${load}`
  const text = `'default_model_filename' names the code of a ${name} model, but ${filename} is not code: ${fix}`
  throw new LoadProblem(text, FIELD)
}

function renameHint(wanted: readonly string[], names: readonly string[]): string {
  const similar = names.find((name) => wanted.some((file) => extname(file) === extname(name).toLowerCase()))
  return similar ? `; if ${similar} is the model, rename it or name it in 'default_model_filename'` : ''
}
