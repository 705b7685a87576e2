// Steps that Triton would refuse.
import { infersBatchSize } from '../ensemble/batch-size.ts'
import { compileEnsemble } from '../ensemble/compile.ts'
import type { Report } from '../report.ts'
import { stepLabel } from '../subject.ts'
import { stepPath, stepsOf, type Compiled } from './compiled.ts'

type Latest = (name: string) => Compiled | undefined

export function adviseOnTritonSteps(ensemble: Compiled, latest: Latest, report: Report): void {
  const { config, plan } = ensemble
  if (!plan) return
  adviseOnVersions(ensemble, latest, report)
  for (const { step, model } of stepsOf(ensemble)) {
    const label = stepLabel(step.number, step.modelName)
    const { maxBatchSize: size } = model.config
    if (!step.forEach && !infersBatchSize(ensemble.draft.source) && size > 0 && size < config.maxBatchSize) {
      const text = `Triton cannot split the ensemble's batches of ${config.maxBatchSize} for ${label}, which takes ${size}`
      const fix = `lower the ensemble's 'max_batch_size' to ${size}, or raise the model's`
      report.warning('triton-batch-size', stepPath(step, 'model_name'), text, { fix })
    }
    const earlier = step.inputs.find(({ slot }) => plan.slots[slot]!.stream < step.stream)
    if (earlier) {
      const { name: tensor } = plan.slots[earlier.slot]!
      const text = `Triton cannot repeat tensor '${tensor}' for each item of the stream that ${label} reads`
      const fix = 'have the producer send it with each item'
      report.warning('triton-stream-join', [...stepPath(step, 'input_map'), earlier.name], text, { tensor, fix })
    }
  }
  config.outputs.forEach(({ name: tensor, isOneShot }, index) => {
    if (!isOneShot) return
    const text = `Triton cannot send output '${tensor}', which comes once, with the items of a stream`
    const fix = 'have the producer send it with each item, or remove the output'
    report.warning('triton-stream-join', ['output', index], text, { tensor, fix })
  })
}

function adviseOnVersions(ensemble: Compiled, latest: Latest, report: Report): void {
  const { draft } = ensemble
  const steps = stepsOf(ensemble)
  const bare = steps.filter(
    ({ step, model }) => !report.places.has(stepPath(step, 'model_version')) && model.version !== 0,
  )
  if (bare[0] && !draft.source.shortForm) {
    const { step } = bare[0]
    const others = bare.length > 1 ? `, and to the ${bare.length - 1} more that lack it` : ''
    const text = `${stepLabel(step.number, step.modelName)} has no 'model_version', which Triton reads as version 0`
    const fix = `add model_version: -1 to it${others}`
    report.warning('triton-step-version', stepPath(step, 'model_name'), text, { fix })
  }

  const pinned = steps.filter(({ step, model }) => model !== latest(step.modelName))
  if (pinned.length === 0) return
  const { diagnostics } = compileEnsemble(draft, (name) => {
    const signature = latest(name)?.config
    return signature ? { found: true, signature } : { found: false, why: 'untold' }
  })
  const misfit = diagnostics.find(({ severity }) => severity === 'error')
  if (!misfit) return
  const { step } = pinned.find(({ step }) => step.number === misfit.step) ?? pinned[0]!
  const text = `Triton checks ${stepLabel(step.number, step.modelName)} against the model's latest version, where ${misfit.message}`
  const fix = 'serve versions whose tensors differ under different names'
  report.warning('triton-step-version', stepPath(step, 'model_version'), text, { fix })
}
