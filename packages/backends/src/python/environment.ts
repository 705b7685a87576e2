import { realpath, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { messageOf, type Logger } from '@consort/tensor'
import { activate, findInterpreter, type Interpreter } from './interpreter.ts'
import { Unpacker } from './unpacker.ts'

export type { Interpreter }

/** Where a model's EXECUTION_ENV_PATH parameter leads. */
export function environmentPath(setting: string, modelDirectory: string): string {
  return resolve(modelDirectory, setting.split('$$TRITON_MODEL_DIRECTORY').join(resolve(modelDirectory)))
}

/** Says which interpreter runs each Python model. */
export class PythonEnvironments {
  readonly #python: string | undefined
  readonly #log: Logger
  /** By archive, and by its size and age, so that a replaced one is unpacked anew. */
  readonly #unpacked = new Map<string, Promise<string>>()
  #unpacker: Unpacker | undefined

  /** `python` is the --python flag; by default `python3` from PATH. */
  constructor(python: string | undefined, log: Logger) {
    this.#python = python
    this.#log = log
  }

  /** `setting` is the model's EXECUTION_ENV_PATH parameter. Throws an Error whose message says what to do. */
  async resolve(setting: string | undefined, modelDirectory: string): Promise<Interpreter> {
    if (!setting) return findInterpreter(this.#python)
    const path = environmentPath(setting, modelDirectory)
    try {
      return await activate(await this.#folderOf(path))
    } catch (error) {
      const wanted = "a virtual or conda environment's folder, or a .tar.gz from conda-pack or venv-pack"
      throw new Error(`EXECUTION_ENV_PATH must name ${wanted}, but ${path} ${messageOf(error)}`, { cause: error })
    }
  }

  /** Removes what was unpacked. */
  async close(): Promise<void> {
    const unpacker = this.#unpacker
    this.#unpacker = undefined
    this.#unpacked.clear()
    await unpacker?.close()
  }

  async #folderOf(path: string): Promise<string> {
    const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
      throw new Error(error.code === 'ENOENT' ? 'does not exist' : `cannot be read (${error.code})`)
    })
    if (stats.isDirectory()) return path
    const archive = await realpath(path)
    const key = `${stats.size} ${stats.mtimeMs} ${archive}`
    let folder = this.#unpacked.get(key)
    if (!folder) {
      this.#log.info({ archive }, `unpacking the Python environment ${archive}`)
      folder = (this.#unpacker ??= new Unpacker()).unpack(archive)
      this.#unpacked.set(key, folder)
      folder.catch(() => this.#unpacked.delete(key))
    }
    return folder
  }
}
