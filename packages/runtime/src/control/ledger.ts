import { formatDiagnostic, type Diagnostic } from '@consort/config'
import { ConsortError, type Logger } from '@consort/tensor'
import type { Catalog } from '../catalog.ts'
import { outageOf, type LoadedVersion } from '../model-version.ts'
import type { Source } from '../repository/source.ts'
import type { IndexRow } from '../service.ts'
import { Entry } from './entry.ts'

/** Load calls can bring any number of names. */
const MOST_UNLOADED = 1024

/** The state of every model that has been asked for, as the log, the index and the probes tell it. */
export class Ledger {
  /** Set during start-up, which logs all diagnostics together, in order. */
  collected: Diagnostic[] | undefined
  readonly #catalog: Catalog
  readonly #log: Logger
  readonly #entries = new Map<string, Entry>()
  readonly #ensembles = new Map<string, Entry>()

  constructor(catalog: Catalog, log: Logger) {
    this.#catalog = catalog
    this.#log = log
  }

  find(name: string): Entry | undefined {
    return this.#entries.get(name)
  }

  /** All but the unloaded. */
  wanted(): Entry[] {
    return [...this.#entries.values()].filter(({ state }) => state.kind !== 'unloaded')
  }

  /** Those of the wanted that have been offered an ensemble's config. No other has steps. */
  get ensembles(): ReadonlyMap<string, Entry> {
    return this.#ensembles
  }

  want({ name, model }: Source): Entry {
    const entry = this.#entries.get(name) ?? new Entry(name)
    this.#entries.set(name, entry)
    if (model?.draft.backend === 'ensemble') this.#ensembles.set(name, entry)
    const isFresh = entry.state.kind === 'unloaded' || entry.state.kind === 'loading'
    if (isFresh) entry.state = { kind: 'loading', versions: model?.versions ?? [] }
    return entry
  }

  serve(entry: Entry, source: Source, loaded: readonly LoadedVersion[]): void {
    const { name } = entry
    const before = this.#catalog.loadedOf(name)
    this.#catalog.set(name, loaded)
    const versions = (entry.versions = loaded.map(({ version }) => version).sort((a, b) => a - b))
    entry.source = source
    entry.state = { kind: 'ready' }
    if (loaded.length === before.length && loaded.every((version) => before.includes(version))) return
    this.#log.info({ model: name, versions }, `successfully loaded '${name}'`)
  }

  /** The log hears of it unless that is what it last heard. Gives the reason. */
  fail(entry: Entry, diagnostics: readonly Diagnostic[], kind: 'failed' | 'lacks a step' = 'failed'): string {
    const errors = diagnostics.filter(({ severity }) => severity === 'error')
    const reason = [...new Set(errors.map(formatDiagnostic))].join('\n')
    if (!('reason' in entry.state) || entry.state.reason !== reason) this.report(diagnostics)
    entry.state = { kind, reason }
    return reason
  }

  unload(name: string): void {
    const old = this.#entries.get(name)
    if (!old || old.state.kind === 'unloaded') return
    const loaded = this.#catalog.loadedOf(name)
    this.#catalog.set(name, [])
    // A new entry, so that a load that is still under way for an ensemble can tell.
    this.#entries.delete(name)
    this.#ensembles.delete(name)
    this.#entries.set(name, Object.assign(new Entry(name), { state: { kind: 'unloaded' }, versions: old.versions }))
    const unloaded = [...this.#entries.values()].filter(({ state }) => state.kind === 'unloaded')
    if (unloaded.length > MOST_UNLOADED) this.#entries.delete(unloaded[0]!.name)
    void Promise.all(loaded.map(({ holds }) => holds.freed)).then(() => {
      this.#log.info({ model: name }, `successfully unloaded '${name}'`)
    })
  }

  report(diagnostics: readonly Diagnostic[]): void {
    if (this.collected) return void this.collected.push(...diagnostics)
    for (const diagnostic of distinct(diagnostics)) {
      const { severity, model, file, line, column, step, tensor, message, fix } = diagnostic
      const level = severity === 'error' ? 'error' : 'warn'
      // A message that ends in a question has made its own suggestion.
      const advice = level === 'error' && fix && !message.endsWith('?') && !message.includes(fix) ? `; fix: ${fix}` : ''
      this.#log[level]({ model, file, line, column, step, tensor }, formatDiagnostic(diagnostic) + advice)
    }
  }

  /** Whether every model serves, except those that were unloaded on purpose, and the ensembles that went with them. */
  async allReady(): Promise<boolean> {
    const isMissing = ({ name, state }: Entry): boolean =>
      state.kind !== 'lacks a step' && !this.#catalog.find(name, -1)
    if (this.wanted().some(isMissing)) return false
    return (await Promise.all(this.#catalog.all().map((model) => model.isReady()))).every(Boolean)
  }

  /** Why a request finds no version of `name`. */
  explain(name: string): ConsortError {
    const kind = this.#entries.get(name)?.state.kind
    const unknown = `Request for unknown model: '${name}'`
    if (!kind) return new ConsortError('NOT_FOUND', `${unknown} is not found`)
    if (kind === 'unloaded') return new ConsortError('NOT_FOUND', `${unknown} has no available versions`)
    const why =
      kind === 'loading'
        ? 'it is loading'
        : kind === 'failed'
          ? 'it failed to load, and the log says why'
          : `it ${kind}`
    return new ConsortError('UNAVAILABLE', `${unknown} is not at ready state: ${why}`)
  }

  index(onDisk: readonly string[]): IndexRow[] {
    return [...new Set([...onDisk, ...this.#entries.keys()])].sort().flatMap((name) => this.#rowsOf(name))
  }

  #rowsOf(name: string): IndexRow[] {
    const entry = this.#entries.get(name)
    if (!entry) return [{ name }]
    const { state } = entry
    const failure: { reason?: string } = 'reason' in state ? { reason: state.reason } : {}
    const absent = { state: 'UNAVAILABLE', reason: 'unloaded', ...failure } as const
    // Of several states for one version, the last stands.
    const rows = new Map<number, Pick<IndexRow, 'state' | 'reason'>>(entry.versions.map((version) => [version, absent]))
    for (const { version } of this.#catalog.retired(name)) rows.set(version, { state: 'UNLOADING', ...failure })
    for (const version of state.kind === 'loading' ? state.versions : []) rows.set(version, { state: 'LOADING' })
    for (const loaded of this.#catalog.loadedOf(name)) {
      const outage = outageOf(loaded)
      const reason = [outage?.reason, failure.reason].filter(Boolean).join('\n')
      rows.set(loaded.version, { state: outage?.isTotal ? 'UNAVAILABLE' : 'READY', ...(reason && { reason }) })
    }
    if (rows.size === 0) return [{ name, ...absent }]
    return [...rows].sort(([a], [b]) => a - b).map(([version, row]) => ({ name, version: String(version), ...row }))
  }
}

/** In order of file and line, each once: the versions of a model share one config, and so its mistakes. */
export function distinct(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const byText = new Map(diagnostics.map((diagnostic) => [formatDiagnostic(diagnostic), diagnostic]))
  return [...byText.values()].sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0))
}
