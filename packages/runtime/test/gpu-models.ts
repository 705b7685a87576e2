// ONNX models on rows of four numbers, for the tests of tensors on GPUs.
import { Graph } from '../../../scripts/onnx/graph.ts'
import { onGpu } from './gpu-support.ts'
import { addGraph, ensemble, onnx, tensor } from './support.ts'

export const ROW_BYTES = 16
export const WIDE = { inputs: [tensor('X', 'FP32', [4])], outputs: [tensor('Y', 'FP32', [4])] }
export const ANY = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
/** A batch goes only when it is full. */
export const WHEN_FULL = 'dynamic_batching { max_queue_delay_microseconds: 600000000 }'

export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))
/** A row of four for each value. */
export const rows = (...firsts) => ({
  shape: [firsts.length, 4],
  data: firsts.flatMap((x) => [x, x + 1, x + 2, x + 3]),
})

export const add = (amount, extra = onGpu(), spec = {}) => onnx(addGraph(amount, [-1, -1]), { ...WIDE, extra, ...spec })
export const wide = (steps, spec = {}) => ensemble(steps, { ...WIDE, ...spec })

/** `make` gives Y from X, both FP32 with two axes. */
export function graphOf(make) {
  const graph = new Graph()
  graph.output('Y', 'FP32', [-1, -1], make(graph, graph.input('X', 'FP32', [-1, -1])))
  return graph.serialize()
}

export const ints = (graph, ...values) => graph.constant('INT64', [values.length], values.map(BigInt))

/** Y is twice X, by way of cuDNN. */
export const convolution = () =>
  graphOf((graph, x) => {
    const operands = [graph.node('Unsqueeze', [x, ints(graph, 1, 2)]), graph.constant('FP32', [1, 1, 1, 1], [2])]
    return graph.node('Squeeze', [graph.node('Conv', operands), ints(graph, 1, 2)])
  })

/** `is_large` flags the rows that start above 50, and `number` gives a flag as FP32. */
export function flagModels() {
  const graph = new Graph()
  const first = graph.node('Gather', [graph.input('X', 'FP32', [-1, 4]), ints(graph, 0)], { axis: 1 })
  graph.output('Y', 'BOOL', [-1, 1], graph.node('Greater', [first, graph.constant('FP32', [], [50])]))
  const cast = new Graph()
  cast.output('Y', 'FP32', [-1, 1], cast.node('Cast', [cast.input('X', 'BOOL', [-1, 1])], { to: 1 }))
  return {
    is_large: onnx(graph.serialize(), { inputs: WIDE.inputs, outputs: [tensor('Y', 'BOOL')], extra: onGpu() }),
    number: onnx(cast.serialize(), { inputs: [tensor('X', 'BOOL')], extra: onGpu() }),
  }
}
