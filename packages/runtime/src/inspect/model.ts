// A model that is no ensemble, by the steps that load it. Unlike a load, this goes on after an error.
import type { DevicePolicy, Inspection } from '@consort/backends'
import { completeModel, withSequenceTensors, type Compiled, type Diagnostic } from '@consort/config'
import { checkCacheFlag } from '../repository/cache.ts'
import { readInitialStates } from '../repository/initial-states.ts'
import { locateVersion, planModel, versionFailure, type ModelPlan } from '../repository/plan-model.ts'
import type { SoundModel } from '../repository/source.ts'
import { readWarmups } from '../repository/warmup.ts'
import { asNote, isError, type Finding, type InspectContext, type Outcome } from './types.ts'

/** The machine that checks is seldom the one that serves, so its GPUs are not asked about. */
const ANY_MACHINE: DevicePolicy = {
  machine: { cores: 1, gpus: [], hasCudaProvider: false },
  allowedGpus: undefined,
  strict: false,
}

export async function inspectModel(model: SoundModel, context: InspectContext): Promise<Outcome> {
  const { draft, versions } = model
  const findings: Finding[] = []
  const compiled = new Map<number, Compiled>()
  let [isInDoubt, runsBatches] = [false, false]
  const plan = await planModel(model, versions, ANY_MACHINE, (...found) =>
    findings.push(...found.filter((one) => isError(one) || one.code)),
  ).catch((error: unknown) => void findings.push(versionFailure(draft, versions[0]!, error)))
  for (const version of plan ? versions : []) {
    const result = await inspectVersion(plan!, version, context, findings)
    if (result.compiled) compiled.set(version, result.compiled)
    isInDoubt ||= result.isInDoubt
    runsBatches ||= result.runsBatches
  }
  return { compiled, isInDoubt, runsBatches, findings }
}

async function inspectVersion(plan: ModelPlan, version: number, context: InspectContext, findings: Finding[]) {
  const { draft, backend, folder, placement } = plan
  const { autoComplete, defaultMaxBatchSize, hasCache } = context
  const report = (...found: Diagnostic[]) => void findings.push(...found)
  const fail = (error: unknown) => report(versionFailure(draft, version, error))

  const located = await locateVersion(plan, version, autoComplete, report).catch(fail)
  const inspected = located && (await backend.inspect(located.source).catch(fail))
  inspected?.problems?.forEach(fail)
  const lack = await inspected?.findLack?.(context.python)
  if (lack) report(draft.diagnostic('warning', lack.message, lack.path, { code: 'framework', fix: lack.fix }))
  // Without its file, a config may still tell what the ensembles above it need to know.
  const facts = located?.facts ?? { modelFilename: '', placedGroups: placement.groups }
  const complete = (file: Inspection['file']) =>
    completeModel(draft, { ...facts, file, autoComplete, defaultMaxBatchSize })
  let { file, doubt } = inspected ?? {}
  if (file?.outputs.some(({ shape }) => !shape) && autoComplete && !complete(undefined).config) {
    doubt = 'its file gives no shape for an output, which loading it will infer'
    file = undefined
  }
  const { config, diagnostics } = complete(file)

  const isInDoubt = doubt !== undefined || (!inspected && backend.amends !== undefined)
  const hasTensors = config !== undefined && config.inputs.length > 0 && config.outputs.length > 0
  if (doubt) {
    const left = hasTensors
      ? 'it was checked as its config stands'
      : 'its tensors were not checked, here or in ensembles'
    findings.push(asNote(draft.diagnostic('warning', `${doubt}, so ${left}`, draft.backendField)))
  } else if (inspected) {
    report(...diagnostics)
  }
  const outcome = { isInDoubt, runsBatches: inspected?.runsBatches ?? false }
  if (!config || (isInDoubt && !hasTensors)) return { ...outcome, compiled: undefined }

  report(...checkCacheFlag(draft, config, hasCache))
  const readFiles = async () => {
    const initialStates = await readInitialStates(config, folder.directory)
    await readWarmups(withSequenceTensors(config), initialStates, folder.directory)
  }
  await readFiles().catch(fail)
  await (async () => inspected?.check?.(config))().catch(fail)
  return { ...outcome, compiled: { draft, config, version, file, steps: [] } }
}
