// The GPU section's pipelines, their loads and their targets.
import { readFileSync } from 'node:fs'
import { bytesOf } from '../../packages/tensor/dist/index.js'
import { seeded } from '../../scripts/chance.ts'
import { ensembleConfig, modelConfig, writeModel } from '../../scripts/generate.ts'
import { fromRoot } from '../servers.ts'
import { imageNetworks, textNetworks, type Network, type Port, type ResnetSizes } from './networks.ts'

export const GPU_WORKLOADS = ['classify', 'features', 'embed', 'torch']
export const INSTANCES = 2

export interface Step {
  readonly model: string
  readonly input: Port
  readonly output: Port
}

export interface GpuWorkload {
  /** Also the name of its ensemble. */
  readonly name: string
  readonly steps: readonly Step[]
  /** Each step's largest batch, which is the one that the bare loop runs. */
  readonly batchSize: number
  /** If this is less than a batch, the steps have a batcher. */
  readonly requestRows: number
  readonly connections: number
  /** The least share of the bare loop's rate, and the least gain over calling the steps one by one. */
  readonly targets: { readonly share: number; readonly gain?: number }
  /** Set if its steps are PyTorch's. */
  readonly torchSizes?: ResnetSizes
  /** The bytes of one of `batchSize` inputs that all differ. */
  row(index: number): Uint8Array
  /** `torchFolder` is where Python steps find PyTorch. */
  write(repository: string, torchFolder?: string): void
}

const FULL = {
  resnet: { side: 224, width: 64, blocks: [3, 4, 6, 3], classes: 1000 },
  encoder: { tokens: 128, vocabulary: 30522, width: 384, heads: 12, layers: 6 },
  classify: { batchSize: 32, requestRows: 1, connections: 128 },
  features: { batchSize: 16, requestRows: 16, connections: 8 },
  embed: { batchSize: 64, requestRows: 1, connections: 256 },
}

const SMALL: typeof FULL = {
  resnet: { side: 32, width: 8, blocks: [2, 1, 1, 1], classes: 20 },
  encoder: { tokens: 8, vocabulary: 100, width: 16, heads: 2, layers: 2 },
  classify: { batchSize: 4, requestRows: 1, connections: 8 },
  features: { batchSize: 2, requestRows: 2, connections: 4 },
  embed: { batchSize: 4, requestRows: 1, connections: 8 },
}

export function gpuWorkloads(size: 'full' | 'small'): GpuWorkload[] {
  const { resnet: resnetSizes, encoder, classify, features, embed } = size === 'full' ? FULL : SMALL
  const { normalise, resnet, firstStage, laterStages, best } = imageNetworks(resnetSizes)
  const row = (index: number) => photo(resnetSizes.side, index)
  const text = (index: number) => {
    const pick = seeded(Math.imul(index + 1, 0x9e3779b1))
    return bytesOf(BigInt64Array.from({ length: encoder.tokens }, () => BigInt(pick(encoder.vocabulary))))
  }
  return [
    onnxWorkload({ name: 'classify', ...classify, targets: { share: 0.8 }, row }, { normalise, resnet, best }),
    onnxWorkload(
      { name: 'features', ...features, targets: { share: 0.85, gain: 3 }, row },
      { normalise, first_stage: firstStage, later_stages: laterStages, best },
    ),
    onnxWorkload({ name: 'embed', ...embed, targets: { share: 0.8 }, row: text }, textNetworks(encoder)),
    torchWorkload({ name: 'torch', ...features, targets: { share: 0.8 }, torchSizes: resnetSizes, row }, [
      { model: 'torch_first_stage', input: normalise.input, output: firstStage.output },
      { model: 'torch_later_stages', input: laterStages.input, output: best.output },
    ]),
  ]
}

/** Ripples on a colour. Plain noise would give nearly the same answer for every photo, after the network's average. */
function photo(side: number, index: number): Uint8Array {
  const pick = seeded(Math.imul(index + 1, 0x9e3779b1))
  const channels = [0, 1, 2].map(() => ({ level: 40 + pick(176), period: 1 + pick(40) }))
  return Uint8Array.from({ length: side * side * 3 }, (_, at) => {
    const { level, period } = channels[at % 3]!
    return level + 40 * Math.sin(at / period)
  })
}

type Plan = Omit<GpuWorkload, 'steps' | 'write'>

function onnxWorkload(plan: Plan, networks: Readonly<Record<string, Network>>): GpuWorkload {
  const steps = Object.entries(networks).map(([name, network]) => ({ model: `${plan.name}_${name}`, ...network }))
  const write = (repository: string) => {
    for (const step of steps) {
      writeModel(repository, step.model, stepConfig(plan, step, 'onnxruntime'), { '1/model.onnx': step.serialize() })
    }
    writeEnsemble(repository, plan, steps)
  }
  return { ...plan, steps, write }
}

function torchWorkload(plan: Plan, steps: readonly Step[]): GpuWorkload {
  const write = (repository: string, torchFolder = '') => {
    const source = (file: string) => readFileSync(fromRoot(`bench/gpu/torch/${file}`))
    const files = { '1/model.py': source('model.py'), '1/resnet.py': source('resnet.py') }
    for (const [part, step] of steps.entries()) {
      const settings = JSON.stringify({ part, sizes: plan.torchSizes, torchFolder })
      const parameters = Object.entries({ FORCE_CPU_ONLY_INPUT_TENSORS: 'no', settings }).map(
        ([key, value]) => `parameters { key: "${key}" value { string_value: ${JSON.stringify(value)} } }`,
      )
      writeModel(repository, step.model, stepConfig(plan, step, 'python', parameters), files)
    }
    writeEnsemble(repository, plan, steps)
  }
  return { ...plan, steps, write }
}

function signature({ batchSize }: Plan, input: Port, output: Port) {
  return { maxBatchSize: batchSize, inputs: [{ name: 'X', ...input }], outputs: [{ name: 'Y', ...output }] }
}

function stepConfig(plan: Plan, { input, output }: Step, backend: string, lines: readonly string[] = []): string {
  const batcher = plan.requestRows < plan.batchSize ? ['dynamic_batching {}'] : []
  const extra = [`instance_group { count: ${INSTANCES} kind: KIND_GPU gpus: [0] }`, ...batcher, ...lines].join('\n')
  return modelConfig({ ...signature(plan, input, output), backend, extra })
}

function writeEnsemble(repository: string, plan: Plan, steps: readonly Step[]): void {
  const tensor = (index: number) => (index === 0 ? 'X' : index === steps.length ? 'Y' : `after_${index}`)
  const wiring = steps.map(({ model }, at) => ({ model, inputs: { X: tensor(at) }, outputs: { Y: tensor(at + 1) } }))
  const config = ensembleConfig({ ...signature(plan, steps[0]!.input, steps.at(-1)!.output), steps: wiring })
  writeModel(repository, plan.name, config, { '1/': '' })
}
