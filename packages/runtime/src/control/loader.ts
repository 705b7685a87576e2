import { LoadProblem } from '@consort/backends'
import type { Diagnostic } from '@consort/config'
import type { Timer } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import type { LoadedVersion } from '../model-version.ts'
import { DEFAULT_LOAD_TIMEOUT_MS, type ConsortOptions } from '../options.ts'
import type { LoadContext } from '../repository/context.ts'
import { verifyChecksums } from '../repository/checksums.ts'
import { readLabels } from '../repository/labels.ts'
import { loadModel } from '../repository/load-model.ts'
import { changedPaths } from '../repository/marks.ts'
import type { Source } from '../repository/source.ts'
import { decideVersions } from './decide.ts'
import type { Entry } from './entry.ts'
import type { Ledger } from './ledger.ts'
import type { Linker } from './linker.ts'
import { isAuthored } from './own-files.ts'
import { Slots, Turns } from './turns.ts'

const DEFAULT_LOADS_AT_ONCE = 4
/** After this long a load no longer counts towards the default, so that loads which hang hold up no other. */
const SLOW_LOAD_US = 10_000_000
export const GIVEN_UP = 'its load was given up'
const TIMED_OUT = Symbol('timed out')

type LoaderOptions = Pick<ConsortOptions, 'modelLoadThreadCount' | 'modelLoadRetryCount' | 'modelLoadTimeoutMs'>

/** Loads and unloads one model at a time for each name. The old versions serve until all the new ones are ready. */
export class Loader {
  readonly #context: LoadContext
  readonly #ledger: Ledger
  readonly #linker: Linker
  readonly #options: LoaderOptions
  readonly #slots: Slots
  readonly #turns = new Turns()
  /** The loads that run or wait. */
  readonly #underWay = new Map<AbortController, Source>()
  #isClosed = false

  constructor(context: LoadContext, ledger: Ledger, linker: Linker, options: LoaderOptions) {
    this.#context = context
    this.#ledger = ledger
    this.#linker = linker
    this.#options = options
    this.#slots = new Slots(options.modelLoadThreadCount ?? DEFAULT_LOADS_AT_ONCE)
  }

  /**
   * For any source but a sound ensemble. Gives the reason if it fails. A script's load takes no slot, since the script
   * may be holding the last one.
   */
  load(source: Source, isFromScript: boolean): Promise<string | undefined> {
    const stopper = new AbortController()
    const { signal } = stopper
    this.#underWay.set(stopper, source)
    const outcome = this.#turns.run(source.name, async () => {
      const entry = this.#ledger.want(source)
      if (!source.model) return (entry.editFailure = this.#ledger.fail(entry, source.diagnostics))
      const serving = this.#context.catalog.loadedOf(source.name)
      const numbers = serving.map(({ version }) => version)
      const { load, keep } = decideVersions(entry.source, numbers, source)
      const freeSlot =
        isFromScript || load.length === 0 ? undefined : await this.#slots.take(signal).catch(() => undefined)
      const timers = this.#watch(stopper, freeSlot)
      const { loaded, diagnostics } = await this.#loadVersions(source, load, signal).finally(() => {
        for (const timer of timers) timer.cancel()
        freeSlot?.()
      })
      this.#underWay.delete(stopper)
      if (loaded.length < load.length) {
        if (signal.reason === TIMED_OUT) return this.#ledger.fail(entry, [this.#timedOut(source)])
        return signal.aborted || this.#isClosed ? GIVEN_UP : this.#ledger.fail(entry, diagnostics)
      }
      if (load.length > 0) this.#ledger.report(diagnostics)
      entry.pending = entry.editFailure = undefined
      this.#ledger.serve(entry, source, [...serving.filter(({ version }) => keep.includes(version)), ...loaded])
      if (load.length > 0 || keep.length < serving.length) this.#linker.relink(source.name)
      return undefined
    })
    return outcome.finally(() => this.#underWay.delete(stopper))
  }

  /** Makes a sound ensemble the one that the linker tries next. Gives the reason if it fails. */
  async propose(entry: Entry, source: Source): Promise<string | undefined> {
    const { folder, draft } = source.model!
    try {
      await verifyChecksums(source.model!)
      const lists = await readLabels(draft, folder.directory)
      const labels = new Map(draft.outputs.map(({ name }, at) => [name, lists[at]]))
      const numbers = this.#context.catalog.loadedOf(entry.name).map(({ version }) => version)
      const { load, keep } = decideVersions(entry.source, numbers, source)
      const isSame = load.length === 0 && keep.length === numbers.length
      entry.pending = isSame ? undefined : { ...source, labels }
      return (entry.editFailure = undefined)
    } catch (error) {
      return (entry.editFailure = this.#ledger.fail(entry, [diagnosticOf(source, error)]))
    }
  }

  /** Returns once new requests are refused, while running ones go on. Its loads are given up. */
  unload(name: string): Promise<void> {
    this.giveUp(name)
    return this.#turns.run(name, async () => {
      this.#ledger.unload(name)
      this.#linker.relink(name)
    })
  }

  /** Resolves when the loads of `name` that have been asked for so far are over. */
  settled(name: string): Promise<void> {
    return this.#turns.run(name, async () => {})
  }

  /** Ends the loads of `name` that run or wait, with their workers. One of them may hang. */
  giveUp(name: string): void {
    for (const [stopper, source] of this.#underWay) if (source.name === name) stopper.abort()
  }

  /** Ends the loads whose code or config is not what `read` finds. A load of the mended model would wait for them. */
  async giveUpOutdated(read: () => Promise<readonly Source[]>): Promise<void> {
    const underWay = [...this.#underWay].filter(([, { isOverride }]) => !isOverride)
    const sources = underWay.length > 0 ? await read() : []
    for (const [stopper, { name, marks }] of underWay) {
      const newer = sources.find((source) => source.name === name)
      const edits = newer ? changedPaths(marks, newer.marks).filter((path) => marks.has(path) && isAuthored(path)) : []
      if (edits.length > 0 && this.#underWay.has(stopper)) stopper.abort()
    }
  }

  close(): void {
    this.#isClosed = true
    for (const stopper of this.#underWay.keys()) stopper.abort()
  }

  get #timeoutMs(): number {
    return this.#options.modelLoadTimeoutMs ?? DEFAULT_LOAD_TIMEOUT_MS
  }

  #watch(stopper: AbortController, freeSlot: (() => void) | undefined): Timer[] {
    const { clock } = this.#context.scheduler
    const after = (us: number, callback: () => void): Timer => clock.at(clock.nowUs() + us, callback)
    const timers = this.#timeoutMs > 0 ? [after(this.#timeoutMs * 1000, () => stopper.abort(TIMED_OUT))] : []
    // A count that was asked for may be what memory allows, and start-up waits for every load anyway.
    const isStrict = this.#options.modelLoadThreadCount !== undefined || this.#ledger.collected !== undefined
    if (freeSlot && !isStrict) timers.push(after(SLOW_LOAD_US, freeSlot))
    return timers
  }

  #timedOut(source: Source): Diagnostic {
    return diagnosticOf(source, `it did not load within ${this.#timeoutMs / 1000} s (--model-load-timeout-secs)`)
  }

  async #loadVersions(source: Source, versions: readonly number[], signal: AbortSignal) {
    let loaded: LoadedVersion[] = []
    let diagnostics: Diagnostic[] = []
    for (let tries = 0; loaded.length < versions.length && tries <= (this.#options.modelLoadRetryCount ?? 0); tries++) {
      if (signal.aborted || this.#isClosed) break
      const found = (diagnostics = [...source.diagnostics])
      loaded = await loadModel(source, versions, { ...this.#context, signal }, (...more) => found.push(...more)).catch(
        (error: unknown) => (found.push(diagnosticOf(source, error)), []),
      )
    }
    // A load that was given up as it ended has lost its workers.
    if (signal.aborted) await Promise.all(loaded.splice(0).map((version) => version.close()))
    return { loaded, diagnostics }
  }
}

function diagnosticOf({ model }: Source, error: unknown): Diagnostic {
  const problem = error instanceof LoadProblem ? error : undefined
  return model!.draft.diagnostic('error', messageOf(error), problem?.path, { fix: problem?.fix })
}
