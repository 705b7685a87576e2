import { SequenceQueue } from '@consort/scheduler'
import { ConsortError } from '@consort/tensor'
import type { Gateway } from './exchange.ts'
import { ModelVersion, type LoadedVersion } from './model-version.ts'

/** The versions that new requests get, by model, and those that have been replaced and are not yet freed. */
export class Catalog {
  readonly #gateway: Gateway
  readonly #explain: (name: string) => ConsortError
  /** Versions are in ascending order, and no list is empty. */
  readonly #models = new Map<string, readonly ModelVersion[]>()
  readonly #retired = new Set<LoadedVersion>()

  /** `explain` says why a name has no version. */
  constructor(gateway: Gateway, explain: (name: string) => ConsortError) {
    this.#gateway = gateway
    this.#explain = explain
  }

  /** Takes over the first hold of each version that it did not have, and lets go of those that are left out. */
  set(name: string, loaded: readonly LoadedVersion[]): void {
    this.#gateway.cache?.modelsChanged()
    const replaced = this.loadedOf(name).filter((old) => !loaded.includes(old))
    const sorted = loaded.toSorted((a, b) => a.version - b.version)
    const numbers = sorted.map(({ version }) => version)
    const versions = sorted.map((version) => new ModelVersion(version, numbers, this.#gateway))
    if (versions.length > 0) this.#models.set(name, versions)
    else this.#models.delete(name)
    for (const old of replaced) {
      this.#retired.add(old)
      void old.holds.freed.then(() => this.#retired.delete(old))
      old.holds.release()
    }
  }

  /** Undefined for a name with no loaded version. */
  versionsOf(name: string): readonly ModelVersion[] | undefined {
    return this.#models.get(name)
  }

  loadedOf(name: string): LoadedVersion[] {
    return this.#models.get(name)?.map(({ loaded }) => loaded) ?? []
  }

  /** Oldest first. */
  retired(name?: string): LoadedVersion[] {
    return [...this.#retired].filter(({ servable }) => name === undefined || servable.config.name === name)
  }

  /** No END can reach a version that nothing leads to, so its idle sequences would keep their slots from waiting ones. */
  endStrandedSequences(): void {
    if (this.#retired.size === 0) return
    const reachable = new Set(this.all().map(({ loaded }) => loaded))
    for (const { steps } of reachable) for (const step of steps) reachable.add(step)
    for (const old of this.#retired) {
      if (old.servable instanceof SequenceQueue && !reachable.has(old)) old.servable.close()
    }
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
    if (!versions) throw this.#explain(name)
    const loaded = versions.map((model) => model.version).join(', ')
    const message = `Request for unknown model: '${name}' version ${version} is not found; loaded: ${loaded}`
    throw new ConsortError('NOT_FOUND', message)
  }

  all(): ModelVersion[] {
    return [...this.#models.keys()].sort().flatMap((name) => this.#models.get(name)!)
  }

  /** For when no request is left but cancelled ones, which may never end. Frees every version, held or not. */
  async close(): Promise<void> {
    await Promise.all([...this.all().map(({ loaded }) => loaded), ...this.#retired].map((loaded) => loaded.close()))
  }
}
