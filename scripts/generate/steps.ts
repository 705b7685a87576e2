// The models that generated ensembles are made of. Each reads INPUT0 (and INPUT1) and writes OUTPUT0.
import { Graph, type DataType, type Shape } from '../onnx/graph.ts'
import { accumulatorModel, type SequenceOptions } from './accumulator.ts'
import { fromNumbers, toNumbers } from './arithmetic.ts'
import { modelConfig } from './config.ts'
import type { ModelFolder } from './folder.ts'

export const STEP_MODELS = ['adder', 'subtractor', 'identity', 'accumulator'] as const
export type StepModel = (typeof STEP_MODELS)[number]

export interface StepModelOptions extends SequenceOptions {
  readonly datatype: DataType
  /** Without the batch axis; -1 is any size. */
  readonly dims: Shape
  /** 0 is no batch axis. */
  readonly maxBatchSize: number
  readonly version: number
}

const JAVASCRIPT_IDENTITY = 'export const execute = ({ inputs }) => ({ OUTPUT0: inputs.INPUT0 })\n'

export function stepInputs(model: StepModel): string[] {
  return model === 'adder' || model === 'subtractor' ? ['INPUT0', 'INPUT1'] : ['INPUT0']
}

export function stepModel(model: StepModel, options: StepModelOptions): ModelFolder {
  if (model === 'accumulator') return accumulatorModel(options)
  const { datatype, dims, maxBatchSize, version } = options
  const tensor = (name: string) => ({ name, datatype, dims })
  const spec = { maxBatchSize, inputs: stepInputs(model).map(tensor), outputs: [tensor('OUTPUT0')] }
  // ONNX Runtime's Node binding cannot pass BF16 in or out.
  if (model === 'identity' && datatype === 'BF16') {
    const config = modelConfig({ ...spec, backend: 'javascript' })
    return { name: model, config, files: { [`${version}/model.mjs`]: JAVASCRIPT_IDENTITY } }
  }
  const onnx = stepGraph(model, datatype, maxBatchSize > 0 ? [-1, ...dims] : dims)
  return { name: model, config: modelConfig(spec), files: { [`${version}/model.onnx`]: onnx } }
}

/** A step's `model.onnx`. Here `shape` includes the batch axis. */
export function stepGraph(model: Exclude<StepModel, 'accumulator'>, datatype: DataType, shape: Shape): Uint8Array {
  const graph = new Graph()
  const inputs = stepInputs(model).map((name) => graph.input(name, datatype, shape))
  const compute = (operator: string) => {
    const operands = inputs.map((input) => toNumbers(graph, datatype, input))
    return fromNumbers(graph, datatype, graph.node(operator, operands))
  }
  graph.output(
    'OUTPUT0',
    datatype,
    shape,
    model === 'identity' ? inputs[0]! : compute(model === 'adder' ? 'Add' : 'Sub'),
  )
  return graph.serialize()
}
