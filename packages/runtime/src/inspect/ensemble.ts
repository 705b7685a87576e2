import {
  checkBrokenEnsemble,
  compileEnsemble,
  formatDiagnostic,
  readConfig,
  type Compiled,
  type Diagnostic,
  type StepLookup,
} from '@consort/config'
import { checkCacheFlag } from '../repository/cache.ts'
import type { ModelFolder } from '../repository/scan.ts'
import type { SoundModel } from '../repository/source.ts'
import { asNote, compiledOf, isError, type Finding, type InspectContext, type Outcome } from './types.ts'

/** A step whose config is not known is passed over, so that one mistake gives one error. */
export function inspectEnsemble({ draft, versions }: SoundModel, context: InspectContext): Outcome {
  const { models, hasCache } = context
  const { config, plan } = compileEnsemble(draft, lookupIn(context, []))
  const { findings, isInDoubt } = weigh((lookup) => compileEnsemble(draft, lookup).diagnostics, context)
  const outcome = { findings, isInDoubt, runsBatches: false }
  if (!config || !plan) return { ...outcome, compiled: new Map() }

  findings.push(...checkCacheFlag(draft, config, hasCache))
  const steps = plan.steps.map(({ modelName, modelVersion }) => compiledOf(models.get(modelName), modelVersion)!)
  const compiled = new Map<number, Compiled>(
    versions.map((version) => [version, { draft, config, version, plan, steps }]),
  )
  return { ...outcome, compiled }
}

/** What else is wrong with an ensemble whose config has errors. */
export function inspectBrokenEnsemble(folder: ModelFolder, context: InspectContext): Finding[] {
  const { broken, diagnostics } = readConfig({ ...folder, model: folder.name }, folder.backends)
  if (!broken) return []
  const { findings } = weigh((lookup) => checkBrokenEnsemble(broken, lookup), context)
  // A key and a value that are swapped break the wiring and fit no model, which is one mistake.
  const told = diagnostics.filter(isError)
  return findings.filter(({ line, column }) => !told.some((other) => other.line === line && other.column === column))
}

/** Only what is wrong whatever the doubted models turn out to be is an error. */
function weigh(check: (lookup: StepLookup) => Diagnostic[], context: InspectContext) {
  const [lookup, asked] = [lookupIn(context, []), new Set<string>()]
  const diagnostics = check((name, version) => {
    asked.add(name)
    return lookup(name, version)
  })
  const doubted = [...asked].filter((name) => context.models.get(name)?.isInDoubt)
  const certain = doubted.length > 0 ? check(lookupIn(context, doubted)) : diagnostics
  const told = new Set(certain.map(formatDiagnostic))
  const unless = `unless loading changes the config of ${doubted.map((name) => `'${name}'`).join(' or ')}, `
  const notes = diagnostics
    .filter((found) => !told.has(formatDiagnostic(found)))
    .map((found) => asNote({ ...found, message: unless + found.message }))
  const findings: Finding[] = [...certain, ...notes]
  return { findings, isInDoubt: doubted.length > 0 }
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
