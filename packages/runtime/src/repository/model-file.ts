import { readdir, stat } from 'node:fs/promises'
import { dirname, extname, join } from 'node:path'
import { MODEL_FILES, type BackendName } from '@consort/backends'
import { didYouMean, foreignBackendOf, isBuiltIn, lacksBackend, type ConfigDraft } from '@consort/config'
import { LoadProblem } from './problem.ts'

const BACKENDS = Object.keys(MODEL_FILES) as BackendName[]
/** A tokenizer.json lies beside many a model that is no tokenizer, so a built-in step has to be named. */
const GUESSED = BACKENDS.filter((name) => !isBuiltIn(name))

export interface ModelFile {
  /** As it stands in the version's folder. */
  readonly filename: string
  readonly path: string
  readonly sizeBytes: number
}

/** The backend that the config names, or else the one whose file is in the version's folder. */
export async function chooseBackend(draft: ConfigDraft, versionDirectory: string): Promise<BackendName> {
  const { backend } = draft
  if (BACKENDS.includes(backend as BackendName)) return backend as BackendName
  if (backend !== undefined) {
    const meant = didYouMean(/^onnx/i.test(backend) ? 'ONNXRuntime' : backend, BACKENDS)
    const message = meant ? `there is no backend '${backend}'${meant}` : lacksBackend(backend)
    throw new LoadProblem(message, draft.backendField)
  }
  const names = await readdir(versionDirectory)
  const found = GUESSED.find((name) => MODEL_FILES[name].some((file) => names.includes(file)))
  if (found) return found
  for (const name of names) {
    const foreign = foreignBackendOf(name)
    if (foreign) throw new LoadProblem(`${versionDirectory} holds ${name}, but ${lacksBackend(foreign)}`)
  }
  const known = GUESSED.flatMap((name) => MODEL_FILES[name])
  throw new LoadProblem(
    `its config names no backend, and ${versionDirectory} holds none of ${known.join(', ')}${renameHint(known, names)}`,
    [],
    `put the model's file there, or set 'backend'`,
  )
}

export async function findModelFile(draft: ConfigDraft, backend: BackendName, directory: string): Promise<ModelFile> {
  const candidates = draft.modelFilename ? [draft.modelFilename] : MODEL_FILES[backend]
  for (const filename of candidates) {
    let path = join(directory, filename)
    const stats = await stat(path).catch(() => undefined)
    if (!stats) continue
    // A model with external weights may be a folder that holds them and the graph.
    if (stats.isDirectory() && backend === 'onnxruntime') path = join(path, 'model.onnx')
    return { filename, path, sizeBytes: backend === 'onnxruntime' ? await sizeOf(dirname(path)) : 0 }
  }
  const hint = renameHint(candidates, await readdir(directory))
  const fix = `put the model's file there, or give its name in 'default_model_filename'`
  throw new LoadProblem(`${directory} holds no ${candidates.join(' or ')}${hint}`, ['default_model_filename'], fix)
}

function renameHint(wanted: readonly string[], names: readonly string[]): string {
  const similar = names.find((name) => wanted.some((file) => extname(file) === extname(name).toLowerCase()))
  return similar ? `; if ${similar} is the model, rename it or name it in 'default_model_filename'` : ''
}

async function sizeOf(directory: string): Promise<number> {
  const names = await readdir(directory, { recursive: true })
  const stats = await Promise.all(names.map((name) => stat(join(directory, name)).catch(() => undefined)))
  return stats.reduce((sum, entry) => sum + (entry?.isFile() ? entry.size : 0), 0)
}
