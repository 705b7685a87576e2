import type { Diagnostic } from '@consort/config'
import type { LoadContext } from '../repository/context.ts'
import { loadEnsemble } from '../repository/load-ensemble.ts'
import type { Source } from '../repository/source.ts'
import { decideMisfit } from './decide.ts'
import type { Entry } from './entry.ts'
import type { Ledger } from './ledger.ts'

/**
 * Ties ensembles to the versions that are loaded. An ensemble's version never changes its steps: another takes its
 * place, in the same turn of the event loop as the step's, so no request finds the two apart.
 */
export class Linker {
  readonly #context: LoadContext
  readonly #ledger: Ledger
  readonly #isPolling: boolean

  constructor(context: LoadContext, ledger: Ledger, isPolling: boolean) {
    this.#context = context
    this.#ledger = ledger
    this.#isPolling = isPolling
  }

  /**
   * Checks again `name`, if it is an ensemble, and all those above it, each after its steps.
   * One whose steps are loading is left as it is, unless it is `due`.
   */
  relink(name: string, due?: Entry): void {
    const ensembles = new Map(this.#ledger.ensembles)
    const changed = new Set([name])
    const visit = (name: string): void => {
      const entry = ensembles.get(name)
      if (!entry) return
      ensembles.delete(name)
      const { steps } = entry
      steps.forEach(visit)
      if (steps.length === 0 || (entry.loadsUnderWay > 0 && entry !== due)) return
      if (!changed.has(name) && !steps.some((step) => changed.has(step))) return
      changed.add(name)
      this.#link(entry)
    }
    for (const name of [...ensembles.keys()]) visit(name)
    this.#context.catalog.endStrandedSequences()
  }

  #link(entry: Entry): void {
    const { catalog } = this.#context
    const { name, pending, source, editFailure } = entry
    const refused = pending && this.#tryServing(entry, pending)
    if (!refused) entry.pending = undefined
    const misfit =
      (refused || !pending) && source?.model!.draft.backend === 'ensemble' && this.#tryServing(entry, source)
    let outcome: ReturnType<typeof decideMisfit> | undefined
    if (misfit) {
      const isStepUnloaded = source.model!.draft.stepModels.some((step) => {
        const kind = this.#ledger.find(step)?.state.kind ?? 'unloaded'
        return kind === 'unloaded' || kind === 'lacks a step'
      })
      outcome = decideMisfit({ isPolling: this.#isPolling, isServing: !!catalog.find(name, -1), isStepUnloaded })
      if (outcome !== 'keep the old steps') catalog.set(name, [])
    }
    const errors = refused ?? misfit
    if (errors) this.#ledger.fail(entry, errors, outcome === 'wait for the step' ? 'lacks a step' : 'failed')
    else entry.state = editFailure ? { kind: 'failed', reason: editFailure } : { kind: 'ready' }
  }

  /** Leaves the entry's state as it was. Gives what is wrong, if it cannot serve from `source`. */
  #tryServing(entry: Entry, source: Source): Diagnostic[] | undefined {
    const { state } = entry
    const isNew = source !== entry.source
    const diagnostics = isNew ? [...source.diagnostics] : []
    const loaded = loadEnsemble(source, isNew, this.#context, (...found) => void diagnostics.push(...found))
    if (loaded.length === 0) return diagnostics
    if (isNew) this.#ledger.report(diagnostics)
    this.#ledger.serve(entry, source, loaded)
    entry.state = state
    return undefined
  }
}
