import type { Diagnostic } from '../diagnostic.ts'
import type { ConfigDraft } from '../draft.ts'
import { cycleThrough, sortByNeeds } from './dag.ts'

/** Puts each ensemble after its step models. One that contains itself, at any depth, gets an error and is left out. */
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
  return { order: sortByNeeds(loadable, needs), diagnostics }
}
