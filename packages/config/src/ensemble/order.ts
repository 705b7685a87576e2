import type { Diagnostic } from '../diagnostic.ts'
import type { ConfigDraft } from '../draft.ts'
import { cycleThrough, sortByNeeds } from './dag.ts'

/** A request goes down through all of them on one stack. */
export const MOST_NESTED_ENSEMBLES = 64

/** Puts each ensemble after its step models. One that contains itself, or nests too deep, gets an error and is left out. */
export function loadOrder(drafts: readonly ConfigDraft[]): { order: ConfigDraft[]; diagnostics: Diagnostic[] } {
  const byName = new Map(drafts.map((draft) => [draft.name, draft]))
  const needs = (draft: ConfigDraft) => draft.stepModels.flatMap((name) => byName.get(name) ?? [])

  const diagnostics: Diagnostic[] = []
  const loadable: ConfigDraft[] = []
  for (const draft of drafts) {
    const names = cycleThrough(draft, needs)?.map(({ name }) => name)
    if (names === undefined) {
      loadable.push(draft)
      continue
    }
    const index = draft.source.message.ensemble_scheduling!.step.findIndex((step) => step.model_name === names[1])
    const text = `step ${index + 1} makes a circular dependency between ensembles: ${names.join(' -> ')}`
    const fix = 'move the steps that they share into an ensemble of their own'
    diagnostics.push(draft.diagnostic('error', text, ['ensemble_scheduling', 'step', index, 'model_name'], { fix }))
  }
  const depths = new Map<ConfigDraft, number>()
  const order = sortByNeeds(loadable, needs).filter((draft) => {
    const below = needs(draft).reduce((deepest, step) => Math.max(deepest, depths.get(step) ?? 0), 0)
    depths.set(draft, draft.backend === 'ensemble' ? below + 1 : 0)
    if (below < MOST_NESTED_ENSEMBLES) return true
    const text = `its ensembles are nested ${below + 1} deep, and the limit is ${MOST_NESTED_ENSEMBLES}`
    const fix = 'put the steps of the inner ones into those that call them'
    diagnostics.push(draft.diagnostic('error', text, ['ensemble_scheduling'], { fix }))
    return false
  })
  return { order, diagnostics }
}
