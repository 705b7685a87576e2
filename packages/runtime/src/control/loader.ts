import { LoadProblem } from '@consort/backends'
import type { Diagnostic } from '@consort/config'
import { messageOf } from '@consort/tensor'
import type { LoadedVersion } from '../model-version.ts'
import type { LoadContext } from '../repository/context.ts'
import { readLabels } from '../repository/labels.ts'
import { loadModel } from '../repository/load-model.ts'
import type { Source } from '../repository/source.ts'
import { decideVersions } from './decide.ts'
import type { Entry } from './entry.ts'
import type { Ledger } from './ledger.ts'
import type { Linker } from './linker.ts'
import { Slots, Turns } from './turns.ts'

export interface LoaderOptions {
  readonly loadsAtOnce: number
  readonly retries: number
}

/** Loads and unloads one model at a time for each name. The old versions serve until all the new ones are ready. */
export class Loader {
  readonly #context: LoadContext
  readonly #ledger: Ledger
  readonly #linker: Linker
  readonly #retries: number
  readonly #slots: Slots
  readonly #turns = new Turns()
  readonly #underWay = new Map<string, AbortController>()
  #isClosed = false

  constructor(context: LoadContext, ledger: Ledger, linker: Linker, { loadsAtOnce, retries }: LoaderOptions) {
    this.#context = context
    this.#ledger = ledger
    this.#linker = linker
    this.#retries = retries
    this.#slots = new Slots(loadsAtOnce)
  }

  /**
   * For any source but a sound ensemble. Gives the reason if it fails. A script's load takes no slot, since the script
   * may be holding the last one.
   */
  load(source: Source, isFromScript: boolean): Promise<string | undefined> {
    return this.#turns.run(source.name, async () => {
      const entry = this.#ledger.want(source)
      if (!source.model) return (entry.editFailure = this.#ledger.fail(entry, source.diagnostics))
      const serving = this.#context.catalog.loadedOf(source.name)
      const numbers = serving.map(({ version }) => version)
      const { load, keep } = decideVersions(entry.source, numbers, source)
      const stopper = new AbortController()
      this.#underWay.set(source.name, stopper)
      const attempt = () => this.#loadVersions(source, load, stopper.signal)
      const { loaded, diagnostics } = await (isFromScript || load.length === 0 ? attempt() : this.#slots.run(attempt))
      this.#underWay.delete(source.name)
      if (loaded.length < load.length) {
        const isGivenUp = stopper.signal.aborted || this.#isClosed
        return isGivenUp ? 'its load was given up' : this.#ledger.fail(entry, diagnostics)
      }
      if (load.length > 0) this.#ledger.report(diagnostics)
      entry.pending = entry.editFailure = undefined
      this.#ledger.serve(entry, source, [...serving.filter(({ version }) => keep.includes(version)), ...loaded])
      if (load.length > 0 || keep.length < serving.length) this.#linker.relink(source.name)
      return undefined
    })
  }

  /** Makes a sound ensemble the one that the linker tries next. Gives the reason if it fails. */
  async propose(entry: Entry, source: Source): Promise<string | undefined> {
    const { folder, draft } = source.model!
    try {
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

  /** Returns once new requests are refused, while running ones go on. */
  unload(name: string): Promise<void> {
    return this.#turns.run(name, async () => {
      this.#ledger.unload(name)
      this.#linker.relink(name)
    })
  }

  /** Resolves when the loads of `name` that have been asked for so far are over. */
  settled(name: string): Promise<void> {
    return this.#turns.run(name, async () => {})
  }

  /** Ends the workers of a load that is under way, which may be one that hangs. */
  giveUp(name: string): void {
    this.#underWay.get(name)?.abort()
  }

  close(): void {
    this.#isClosed = true
    for (const stopper of this.#underWay.values()) stopper.abort()
  }

  async #loadVersions(source: Source, versions: readonly number[], signal: AbortSignal) {
    let loaded: LoadedVersion[] = []
    let diagnostics: Diagnostic[] = []
    for (let tries = 0; loaded.length < versions.length && tries <= this.#retries; tries++) {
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
