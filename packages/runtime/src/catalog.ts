import { ConsortError } from '@consort/tensor'
import type { Gateway } from './exchange.ts'
import { ModelVersion, type LoadedVersion } from './model-version.ts'

/** Every model of the repository by name, with its loaded versions. One that failed to load has none. */
export class Catalog {
  readonly #gateway: Gateway
  /** Versions are in ascending order. */
  readonly #models = new Map<string, readonly ModelVersion[]>()

  constructor(gateway: Gateway) {
    this.#gateway = gateway
  }

  async allReady(): Promise<boolean> {
    if ([...this.#models.values()].some((versions) => versions.length === 0)) return false
    return (await Promise.all(this.all().map((model) => model.isReady()))).every(Boolean)
  }

  set(name: string, loaded: readonly LoadedVersion[]): void {
    this.#gateway.cache?.modelsChanged()
    const sorted = loaded.toSorted((a, b) => a.version - b.version)
    const numbers = sorted.map(({ version }) => version)
    this.#models.set(
      name,
      sorted.map((version) => new ModelVersion(version, numbers, this.#gateway)),
    )
  }

  /** Undefined for a name that is not in the repository. */
  versionsOf(name: string): readonly ModelVersion[] | undefined {
    return this.#models.get(name)
  }

  /** -1 is the highest version. */
  find(name: string, version: number): ModelVersion | undefined {
    const versions = this.#models.get(name)
    return version === -1 ? versions?.at(-1) : versions?.find((model) => model.version === version)
  }

  get(name: string, version: number): ModelVersion {
    const model = this.find(name, version)
    if (model) return model
    const versions = this.#models.get(name)
    const unknown = `Request for unknown model: '${name}'`
    if (!versions) throw new ConsortError('NOT_FOUND', `${unknown} is not found`)
    if (versions.length === 0) {
      throw new ConsortError('UNAVAILABLE', `${unknown} is not at ready state: it failed to load, and the log says why`)
    }
    const loaded = versions.map((model) => model.version).join(', ')
    throw new ConsortError('NOT_FOUND', `${unknown} version ${version} is not found; loaded: ${loaded}`)
  }

  all(): ModelVersion[] {
    return [...this.#models.keys()].sort().flatMap((name) => this.#models.get(name)!)
  }
}
