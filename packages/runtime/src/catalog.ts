import type { Sequence } from '@consort/protocol'
import { SequenceQueue } from '@consort/scheduler'
import { ConsortError } from '@consort/tensor'
import { DrainingVersion } from './draining.ts'
import type { Gateway } from './exchange.ts'
import { ModelVersion, type LoadedVersion } from './model-version.ts'

/** The versions that new requests get, by model, and those that have been replaced and are not yet freed. */
export class Catalog {
  readonly #gateway: Gateway
  readonly #explain: (name: string) => ConsortError
  /** Versions are in ascending order, and no list is empty. */
  readonly #models = new Map<string, readonly ModelVersion[]>()
  readonly #retired = new Set<LoadedVersion>()
  /** Newest first. */
  readonly #draining = new Map<string, readonly DrainingVersion[]>()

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
    const versions = sorted.map((version) => new ModelVersion(version, numbers, this.#gateway, this))
    const before = this.#models.get(name) ?? []
    const highest = sorted.at(-1)
    if (!highest) for (const draining of this.#draining.get(name) ?? []) draining.stop()
    // Clients that name no version leave the highest when a higher one comes, even if it stays loaded.
    else for (const old of before) if (old === before.at(-1) || replaced.includes(old.loaded)) this.#drain(old, highest)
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
    const draining = [...this.#draining.values()].flat().map(({ model }) => model)
    const reachable = new Set([...this.all(), ...draining].map(({ loaded }) => loaded))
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

  /** A version that has been replaced is found by its number for as long as it has live sequences. */
  get(name: string, version: number): ModelVersion {
    const model =
      this.find(name, version) ?? this.#draining.get(name)?.find(({ model }) => model.version === version)?.model
    if (model) return model
    throw this.#notFound(name, version)
  }

  /** The version that is to serve a request for `asked`: an older one, if its sequence began there. Throws as `get` does. */
  route(asked: ModelVersion, sequence: Sequence | undefined): ModelVersion {
    const { name } = asked.config
    const draining = this.#draining.get(name)
    if (!draining) return asked
    const current = this.find(name, asked.version)
    const isHighest = current === this.find(name, -1)
    let target = current
    for (const old of sequence && !sequence.start ? draining : []) {
      const mayBeMeant = isHighest || old.model.version === asked.version
      if (mayBeMeant && old.continues(sequence!.id, (target ?? old.model).loaded)) target = old.model
    }
    if (target) return target
    throw this.#notFound(name, asked.version)
  }

  #drain(old: ModelVersion, successor: LoadedVersion): void {
    const { name } = old.config
    const draining = DrainingVersion.of(old, successor, this.#gateway.order.waitingStarts, () => {
      const left = this.#draining.get(name)!.filter((other) => other !== draining)
      if (left.length > 0) this.#draining.set(name, left)
      else this.#draining.delete(name)
    })
    if (draining) this.#draining.set(name, [draining, ...(this.#draining.get(name) ?? [])])
  }

  #notFound(name: string, version: number): ConsortError {
    const versions = this.#models.get(name)
    if (!versions) return this.#explain(name)
    const loaded = versions.map((model) => model.version).join(', ')
    const message = `Request for unknown model: '${name}' version ${version} is not found; loaded: ${loaded}`
    return new ConsortError('NOT_FOUND', message)
  }

  highest(): ModelVersion[] {
    return Array.from(this.#models.values(), (versions) => versions.at(-1)!)
  }

  all(): ModelVersion[] {
    return [...this.#models.keys()].sort().flatMap((name) => this.#models.get(name)!)
  }

  /** For when no request is left but cancelled ones, which may never end. Frees every version, held or not. */
  async close(): Promise<void> {
    await Promise.all([...this.all().map(({ loaded }) => loaded), ...this.#retired].map((loaded) => loaded.close()))
  }
}
