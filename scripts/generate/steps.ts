// The models that generated ensembles are made of. Each reads INPUT0 (and INPUT1) and writes OUTPUT0.
import { ELEMENT_TYPES, Graph, type DataType, type Shape, type Value } from '../onnx/graph.ts'
import { modelConfig } from './config.ts'
import type { ModelFolder } from './folder.ts'

export const STEP_MODELS = ['adder', 'subtractor', 'identity'] as const
export type StepModel = (typeof STEP_MODELS)[number]

export interface StepModelOptions {
  readonly datatype: DataType
  /** Without the batch axis; -1 is any size. */
  readonly dims: Shape
  /** 0 is no batch axis. */
  readonly maxBatchSize: number
  readonly version: number
}

const JAVASCRIPT_IDENTITY = 'export const execute = ({ inputs }) => ({ OUTPUT0: inputs.INPUT0 })\n'

export function stepInputs(model: StepModel): string[] {
  return model === 'identity' ? ['INPUT0'] : ['INPUT0', 'INPUT1']
}

export function stepModel(model: StepModel, options: StepModelOptions): ModelFolder {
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

/** A step's `model.onnx`. Here `shape` includes the batch axis. BYTES are added as decimal integers. */
export function stepGraph(model: StepModel, datatype: DataType, shape: Shape): Uint8Array {
  const graph = new Graph()
  const inputs = stepInputs(model).map((name) => graph.input(name, datatype, shape))
  const result =
    model === 'identity' ? inputs[0]! : arithmetic(graph, model === 'adder' ? 'Add' : 'Sub', datatype, inputs)
  graph.output('OUTPUT0', datatype, shape, result)
  return graph.serialize()
}

function arithmetic(graph: Graph, operator: string, datatype: DataType, operands: Value[]): Value {
  if (datatype === 'BOOL' || datatype === 'BF16') {
    throw new Error(`ONNX Runtime cannot add or subtract ${datatype}; only identity models can be made for it`)
  }
  if (datatype !== 'BYTES') return graph.node(operator, operands)
  const integers = operands.map((text) => graph.node('Cast', [text], { to: ELEMENT_TYPES.INT64 }))
  return graph.node('Cast', [graph.node(operator, integers)], { to: ELEMENT_TYPES.BYTES })
}
