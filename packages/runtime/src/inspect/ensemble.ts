import { compileEnsemble, formatDiagnostic, type Compiled, type StepLookup } from '@consort/config'
import { checkCacheFlag } from '../repository/cache.ts'
import type { SoundModel } from '../repository/source.ts'
import { asNote, compiledOf, type Finding, type InspectContext, type Outcome } from './types.ts'

/** A step whose config is not known is passed over, so that one mistake gives one error. */
export function inspectEnsemble({ draft, versions }: SoundModel, context: InspectContext): Outcome {
  const { models, hasCache } = context
  const doubted = draft.stepModels.filter((name) => models.get(name)?.isInDoubt)
  const { config, plan, diagnostics } = compileEnsemble(draft, lookupIn(context, []))
  const findings: Finding[] = []
  const outcome = { findings, isInDoubt: doubted.length > 0, runsBatches: false }

  // Only what is wrong whatever the doubted models turn out to be is an error.
  const certain = doubted.length > 0 ? compileEnsemble(draft, lookupIn(context, doubted)).diagnostics : diagnostics
  const told = new Set(certain.map(formatDiagnostic))
  const unless = `unless loading changes the config of ${doubted.map((name) => `'${name}'`).join(' or ')}, `
  findings.push(...certain)
  for (const found of diagnostics.filter((found) => !told.has(formatDiagnostic(found)))) {
    findings.push(asNote({ ...found, message: unless + found.message }))
  }
  if (!config || !plan) return { ...outcome, compiled: new Map() }

  findings.push(...checkCacheFlag(draft, config, hasCache))
  const steps = plan.steps.map(({ modelName, modelVersion }) => compiledOf(models.get(modelName), modelVersion)!)
  const compiled = new Map<number, Compiled>(
    versions.map((version) => [version, { draft, config, version, plan, steps }]),
  )
  return { ...outcome, compiled }
}

function lookupIn({ models }: InspectContext, untold: readonly string[]): StepLookup {
  return (name, version) => {
    const model = models.get(name)
    if (!model) return { found: false, why: 'unknown', others: models.keys() }
    const { versions } = model
    if (version !== -1 && versions.length > 0 && !versions.includes(version)) {
      return { found: false, why: 'no-such-version' }
    }
    const signature = untold.includes(name) ? undefined : compiledOf(model, version)?.config
    return signature ? { found: true, signature } : { found: false, why: 'untold' }
  }
}
