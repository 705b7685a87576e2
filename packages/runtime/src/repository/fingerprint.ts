// A script is loaded again from its files whenever its process is replaced. A version must give one answer for life.
import { stat } from 'node:fs/promises'
import { join, sep } from 'node:path'
import { digestOf, markFiles } from './marks.ts'

const CODE = /\.(py|so|[cm]?[jt]s|node|wasm)$/
/** Any other file may be a log or a cache that the model writes as it runs. */
const DATA =
  /\.(onnx|pt2?|pth|safetensors|bin|gguf|np[yz]|pkl|pickle|joblib|h5|keras|tflite|ckpt|model|json|ya?ml|toml)$|(vocab|merges|labels)\.txt$/
const MAX_DIGESTED_BYTES = 8 * 2 ** 20

/** The code, weights and settings that a version can read, in its own folder and in the model's. */
export class Fingerprint {
  readonly #directory: string
  /** By path within the model's folder. */
  readonly #files = new Map<string, string | undefined>()

  static async take(directory: string, version: number): Promise<Fingerprint> {
    const fingerprint = new Fingerprint(directory)
    for (const path of (await markFiles(directory)).keys()) {
      const [top] = path.split(sep) as [string]
      const isVisible = !/^\d+$/.test(top) || Number(top) === version
      if (isVisible && (CODE.test(path) || DATA.test(path))) fingerprint.#files.set(path, await fingerprint.#read(path))
    }
    return fingerprint
  }

  private constructor(directory: string) {
    this.#directory = directory
  }

  /** For when the first load has ended. Data that changed during it is what the model writes itself. */
  async settle(): Promise<void> {
    for (const path of await this.#changed()) if (!CODE.test(path)) this.#files.delete(path)
  }

  async check(): Promise<void> {
    const [path] = await this.#changed()
    if (path)
      throw new Error(`${join(this.#directory, path)} has changed since this version was loaded; load the model again`)
  }

  async #changed(): Promise<string[]> {
    const paths: string[] = []
    for (const [path, before] of this.#files) if ((await this.#read(path)) !== before) paths.push(path)
    return paths
  }

  /** A small file that is written again with the same bytes has not changed. */
  async #read(path: string): Promise<string | undefined> {
    const file = join(this.#directory, path)
    const stats = await stat(file).catch(() => undefined)
    if (stats && stats.size > MAX_DIGESTED_BYTES) return `${stats.size} ${stats.mtimeMs}`
    return digestOf(file).catch(() => undefined)
  }
}
