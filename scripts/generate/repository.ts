import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { ensembleConfig, type Step } from './config.ts'
import { clashes, writeModel, type ModelFolder } from './folder.ts'
import { looseEnds, STEPS, wrapperStep } from './layouts.ts'
import { settle, type GenerateOptions, type Settings } from './options.ts'
import { STEP_MODELS, stepInputs, stepModel, type StepModel } from './steps.ts'

export interface Generated {
  readonly ensemble: string
  /** Every model that was written, the ensemble last. */
  readonly models: string[]
}

/** Writes an ensemble and its step models into `repository`. If it throws over its options, it has written nothing. */
export function generateRepository(repository: string, options: GenerateOptions = {}): Generated {
  const settings = settle(options)
  const models = planModels(repository, settings)
  const taken = settings.force ? [] : models.filter((model) => clashes(repository, model))
  if (taken.length > 0) {
    const names = taken.map((model) => model.name).join(', ')
    throw new Error(`${repository} has other models called ${names}: use another name or suffix, or force it`)
  }
  for (const { name, config, files } of models) writeModel(repository, name, config, files)
  return { ensemble: settings.name, models: models.map((model) => model.name) }
}

function planModels(repository: string, settings: Settings): ModelFolder[] {
  const { kind, layout, name, suffix } = settings
  const wiring = settings.steps ?? STEPS[kind][layout === 'fan' ? 'fan' : 'plain']
  for (const [index, step] of wiring.entries()) checkStep(repository, step, index)

  const used = STEP_MODELS.filter((model) => wiring.some((step) => step.model === model))
  const models = used.map((model) => ({ ...stepModel(model, settings), name: model + suffix }))
  const steps = wiring.map((step) => (isGenerated(step.model) ? { ...step, model: step.model + suffix } : step))
  const inner = `${name}_inner`
  const ensembles =
    layout === 'nested'
      ? [
          ensemble(inner, steps, { ...settings, outputDims: undefined }),
          ensemble(name, [wrapperStep(inner, steps)], settings),
        ]
      : [ensemble(name, steps, settings)]

  const reused = ensembles.find((model) => steps.some((step) => step.model === model.name))
  if (reused) throw new Error(`"${reused.name}" cannot name both an ensemble and one of its steps`)
  return [...models, ...ensembles]
}

function ensemble(name: string, steps: readonly Step[], settings: Settings): ModelFolder {
  const { datatype, dims, outputDims, maxBatchSize, version } = settings
  const { inputs, outputs } = looseEnds(steps)
  const outputShape = outputDims ? { dims: outputDims, reshape: dims } : { dims }
  const config = ensembleConfig({
    maxBatchSize,
    inputs: inputs.map((name) => ({ name, datatype, dims })),
    outputs: outputs.map((name) => ({ name, datatype, ...outputShape })),
    steps,
  })
  return { name, config, files: { [`${version}/`]: '' } }
}

function checkStep(repository: string, { model, inputs, outputs }: Step, index: number): void {
  if (!isGenerated(model)) {
    if (existsSync(join(repository, model))) return
    throw new Error(`step ${index}: "${model}" is not in ${repository}, nor one of ${STEP_MODELS.join(', ')}`)
  }
  const expected = stepInputs(model).join(' and ')
  if (Object.keys(inputs).sort().join(' and ') !== expected || Object.keys(outputs).join() !== 'OUTPUT0') {
    throw new Error(`step ${index}: ${model} reads ${expected} and writes OUTPUT0`)
  }
}

function isGenerated(model: string): model is StepModel {
  return STEP_MODELS.includes(model as StepModel)
}
