// Small ONNX graphs with the tensors that the manual's configs name.
import { Graph } from '../../onnx/graph.ts'

const CLASSES = 1000
const means = (graph) =>
  graph.node('Flatten', [graph.node('GlobalAveragePool', [graph.input('pixels', 'FP32', [-1, 3, 224, 224])])])
/** Class N scores N times the mean of the red channel. */
const scores = (graph, pooled) => {
  const weights = Array.from({ length: 3 * CLASSES }, (_, at) => (at < CLASSES ? at : 0))
  return graph.node('MatMul', [pooled, graph.constant('FP32', [3, CLASSES], weights)])
}
function graphOf(output, datatype, shape, build) {
  const graph = new Graph()
  graph.output(output, datatype, shape, build(graph))
  return graph.serialize()
}

export const FEATURES = graphOf('pooled', 'FP32', [-1, 3], means)
export const CLASSIFIER = graphOf('logits', 'FP32', [-1, CLASSES], (graph) =>
  scores(graph, graph.input('pooled', 'FP32', [-1, 3])),
)
export const bothInOne = (output) => graphOf(output, 'FP32', [-1, CLASSES], (graph) => scores(graph, means(graph)))

export const IMAGE = { shape: [1, 3, 224, 224], data: new Float32Array(3 * 224 * 224).fill(1) }
export const SCORES = Array.from({ length: CLASSES }, (_, at) => at)

/** Adds the length of the whole batch to each token. */
export const TAGGER = graphOf('TAGS', 'INT64', [-1], (graph) => {
  const total = graph.node('ReduceMax', [graph.input('ENDS', 'INT32', [-1])])
  return graph.node('Add', [graph.input('TOKENS', 'INT64', [-1]), graph.node('Cast', [total], { to: 7 })])
})
