// A model and all that runs below it, as a server's configs tell it.
import type { Client } from '@consort/client'
import type { ConfigMessage, StepMessage } from '@consort/config'

export interface Pipeline {
  readonly name: string
  readonly version: number
  /** Whether a call has to name the version. */
  readonly isPinned: boolean
  readonly config: ConfigMessage
  /** Those that its caller reads. */
  readonly outputs: readonly string[]
  /** Only an ensemble has them: the steps that lead to `outputs`, each after those that it reads from. */
  readonly steps?: readonly Step[]
}

export interface Step {
  /** Its place in the config, from 1. */
  readonly number: number
  readonly wiring: StepMessage
  readonly model: Pipeline
}

export interface Wanted {
  readonly version?: number | undefined
  /** All of them by default. */
  readonly outputs?: readonly string[] | undefined
  readonly signal?: AbortSignal
}

type Source = Pick<Client, 'modelMetadata' | 'modelConfig'>

export async function readPipeline(source: Source, name: string, wanted: Wanted = {}): Promise<Pipeline> {
  const { signal } = wanted
  const { versions } = await source.modelMetadata(name, { version: wanted.version, signal })
  const version = wanted.version ?? Math.max(...versions.map(Number))
  const config = (await source.modelConfig(name, { version, signal })) as ConfigMessage
  const outputs = wanted.outputs ?? config.output.map((output) => output.name)
  const model = { name, version, isPinned: wanted.version !== undefined, config, outputs }
  if (!config.ensemble_scheduling) return model

  const all = config.ensemble_scheduling.step
  const { order, tensors } = neededFor(outputs, all)
  const steps: Step[] = []
  for (const wiring of order) {
    const read = Object.keys(wiring.output_map).filter((output) => tensors.has(wiring.output_map[output]!))
    const version = wiring.model_version < 0 ? undefined : Number(wiring.model_version)
    const model = await readPipeline(source, wiring.model_name, { version, outputs: read, signal })
    steps.push({ number: all.indexOf(wiring) + 1, wiring, model })
  }
  return { ...model, steps }
}

/** The server runs no step that leads to no output, so neither may a client that is compared with it. */
function neededFor(outputs: readonly string[], steps: readonly StepMessage[]) {
  const tensors = new Set<string>()
  const order = new Set<StepMessage>()
  const need = (tensor: string | undefined): void => {
    if (!tensor || tensors.has(tensor)) return
    tensors.add(tensor)
    for (const step of steps.filter(({ output_map }) => Object.values(output_map).includes(tensor))) {
      const reads = [...Object.values(step.input_map), step.when, step.unless, ...Object.values(step.otherwise ?? {})]
      reads.forEach(need)
      order.add(step)
    }
  }
  outputs.forEach(need)
  return { order, tensors }
}

/** The model itself and the model of each step at any depth, once for each use. */
export function modelsOf(model: Pipeline): Pipeline[] {
  return [model, ...(model.steps ?? []).flatMap((step) => modelsOf(step.model))]
}

export function isDecoupled({ config }: Pipeline): boolean {
  return config.model_transaction_policy?.decoupled === true
}

export function isStateful(model: Pipeline): boolean {
  return modelsOf(model).some(({ config }) => config.sequence_batching !== undefined)
}
