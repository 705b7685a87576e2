// A stateful ONNX model: OUTPUT0 is the sum of INPUT0 over the requests of a sequence so far.
import { ELEMENT_TYPES, Graph, type DataType, type Shape } from '../onnx/graph.ts'
import { fromNumbers, numberType, toNumbers } from './arithmetic.ts'
import { modelConfig } from './config.ts'
import type { ModelFolder } from './folder.ts'
import type { ControlSpec } from './sequence-config.ts'
import type { StepModelOptions } from './steps.ts'

export const STRATEGIES = ['direct', 'oldest'] as const
export const SEQUENCE_IDS = ['any', 'number', 'string'] as const

export interface SequenceOptions {
  /** `direct` by default. */
  readonly strategy?: (typeof STRATEGIES)[number]
  /** Unless it is `any`, the default, the model gets the id through a control, and gives it back as SEQUENCE_ID. */
  readonly sequenceIds?: (typeof SEQUENCE_IDS)[number]
}

const ID_TYPES = { any: undefined, number: 'UINT64', string: 'BYTES' } as const
/** Long enough to type the next request by hand. */
const IDLE_US = 60_000_000
const CANDIDATES_PER_ROW = 4

export function accumulatorModel(options: StepModelOptions): ModelFolder {
  const { datatype, dims, maxBatchSize, version, strategy, sequenceIds = 'any' } = options
  const idType = ID_TYPES[sequenceIds]
  const controls: ControlSpec[] = [{ kind: 'START', name: 'START', datatype: 'INT32' }]
  if (idType) controls.push({ kind: 'CORRID', name: 'CORRID', datatype: idType })
  const config = modelConfig({
    maxBatchSize,
    inputs: [{ name: 'INPUT0', datatype, dims }],
    outputs: [
      { name: 'OUTPUT0', datatype, dims },
      ...(idType ? [{ name: 'SEQUENCE_ID', datatype: idType, dims: [1] }] : []),
    ],
    sequenceBatching: {
      idleUs: IDLE_US,
      ...(strategy === 'oldest' && {
        oldest: { maxCandidateSequences: CANDIDATES_PER_ROW * Math.max(1, maxBatchSize) },
      }),
      controls,
      states: [{ inputName: 'STATE_IN', outputName: 'STATE_OUT', datatype: numberType(datatype), dims }],
    },
  })
  const onnx = accumulatorGraph(datatype, dims, maxBatchSize > 0, idType)
  return { name: 'accumulator', config, files: { [`${version}/model.onnx`]: onnx } }
}

/** `dims` has no batch axis. */
export function accumulatorGraph(datatype: DataType, dims: Shape, batches: boolean, idType?: DataType): Uint8Array {
  const graph = new Graph()
  const batched = (shape: Shape) => (batches ? [-1, ...shape] : shape)
  const stateType = numberType(datatype)
  const input = toNumbers(graph, datatype, graph.input('INPUT0', datatype, batched(dims)))
  const start = graph.input('START', 'INT32', batched([1]))
  const state = graph.input('STATE_IN', stateType, batched(dims))

  // Triton leaves a state undefined at START unless the config has an initial one, so the model drops it there.
  const continues = graph.node('Sub', [graph.constant('INT32', [], [1]), start])
  const perRow = batched(dims.map(() => 1))
  const factor = graph.node('Reshape', [continues, graph.constant('INT64', [perRow.length], perRow)])
  const kept = graph.node('Mul', [state, graph.node('Cast', [factor], { to: ELEMENT_TYPES[stateType] })])
  const total = graph.node('Add', [kept, input])

  graph.output('OUTPUT0', datatype, batched(dims), fromNumbers(graph, datatype, total))
  graph.output('STATE_OUT', stateType, batched(dims), total)
  if (idType) graph.output('SEQUENCE_ID', idType, batched([1]), graph.input('CORRID', idType, batched([1])))
  return graph.serialize()
}
