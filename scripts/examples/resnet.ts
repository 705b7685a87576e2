// ResNet-18 as ONNX graphs, whole or in two parts, from weights under timm's names.
import { Graph, type Tensor, type Value } from '../onnx/graph.ts'
import type { Weights } from './weights.ts'

const FEATURES = 512
const CLASSES = 1000

export function featureExtractor(weights: Weights): Uint8Array {
  const graph = new Graph()
  const image = graph.input('input_image', 'FP32', [-1, 3, 224, 224])
  graph.output('extracted_features', 'FP32', [-1, FEATURES], body(graph, weights, image))
  return graph.serialize()
}

export function classifier(weights: Weights): Uint8Array {
  const graph = new Graph()
  const features = graph.input('input_features', 'FP32', [-1, FEATURES])
  graph.output('class_probabilities', 'FP32', [-1, CLASSES], head(graph, weights, features))
  return graph.serialize()
}

/** The body ends in an average, so the same weights take an image of any `side`. */
export function wholeResnet(weights: Weights, side: number): Uint8Array {
  const graph = new Graph()
  const features = body(graph, weights, graph.input('pixels', 'FP32', [-1, 3, side, side]))
  graph.output('probabilities', 'FP32', [-1, CLASSES], head(graph, weights, features))
  return graph.serialize()
}

/** Everything up to the average over the image. */
function body(graph: Graph, weights: Weights, image: Value): Value {
  const relu = (x: Value) => graph.node('Relu', [x])

  /** ONNX Runtime folds the normalisation into the convolution when it loads the graph. */
  function convolve(x: Value, convolution: string, norm: string, stride: number): Value {
    const kernel = weights(`${convolution}.weight`)
    const pad = (kernel.shape[2]! - 1) / 2
    const y = graph.node('Conv', [x, constant(graph, kernel)], {
      strides: [stride, stride],
      pads: [pad, pad, pad, pad],
    })
    const statistics = ['weight', 'bias', 'running_mean', 'running_var'].map((part) => weights(`${norm}.${part}`))
    return graph.node('BatchNormalization', [y, ...statistics.map((tensor) => constant(graph, tensor))])
  }

  function residualBlock(x: Value, block: string, stride: number): Value {
    const inner = relu(convolve(x, `${block}.conv1`, `${block}.bn1`, stride))
    const shortcut = stride === 1 ? x : convolve(x, `${block}.downsample.0`, `${block}.downsample.1`, stride)
    return relu(graph.node('Add', [convolve(inner, `${block}.conv2`, `${block}.bn2`, 1), shortcut]))
  }

  let x = relu(convolve(image, 'conv1', 'bn1', 2))
  x = graph.node('MaxPool', [x], { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] })
  for (const layer of [1, 2, 3, 4]) {
    x = residualBlock(x, `layer${layer}.0`, layer === 1 ? 1 : 2)
    x = residualBlock(x, `layer${layer}.1`, 1)
  }
  return graph.node('Flatten', [graph.node('GlobalAveragePool', [x])])
}

/** The last layer and a softmax. */
function head(graph: Graph, weights: Weights, features: Value): Value {
  const layer = [weights('fc.weight'), weights('fc.bias')].map((tensor) => constant(graph, tensor))
  return graph.node('Softmax', [graph.node('Gemm', [features, ...layer], { transB: 1 })])
}

function constant(graph: Graph, { datatype, shape, data }: Tensor): Value {
  return graph.constant(datatype, shape, data)
}
