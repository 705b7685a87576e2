/*
 * Which outputs have a shape that follows from the shapes of the inputs, whatever their values. Only such an output can
 * be given its memory before a run. A declared shape is no proof: the true size of a `Unique` may be any other.
 */

export interface GraphNode {
  readonly operator: string
  readonly domain: string
  readonly inputs: readonly string[]
  readonly outputs: readonly string[]
}

/** How much of a tensor follows from the shapes of the graph's inputs. */
const [NOTHING, SHAPE, VALUES] = [0, 1, 2]

const DOMAINS = ['', 'ai.onnx', 'com.microsoft']
/** The shapes of their outputs follow from the shapes of their inputs. */
const BY_SHAPES = new Set(
  `Abs Add And ArgMax ArgMin Attention AveragePool BatchNormalization BiasGelu Cast CastLike Ceil Clip Concat Constant Conv
  ConvInteger ConvTranspose Cos CumSum DepthToSpace DequantizeLinear Div DynamicQuantizeLinear DynamicQuantizeMatMul Einsum Elu
  EmbedLayerNormalization Equal Erf Exp FastGelu Flatten Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool
  GlobalMaxPool Greater GreaterOrEqual GroupNormalization GRU HardSigmoid HardSwish Identity InstanceNormalization IsInf IsNaN
  LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization LRN LSTM MatMul MatMulInteger MatMulNBits Max
  MaxPool Mean Min Mod Mul Neg Not Or Pow PRelu QLinearConv QLinearMatMul QuantizeLinear Reciprocal Relu Round ScatterElements
  ScatterND Selu Sigmoid Sign Sin SkipLayerNormalization Softmax Softplus SpaceToDepth Sqrt Sub Sum Tanh Transpose Trilu Where
  Xor`.split(/\s+/),
)
/** The same with the values of all their inputs but the first. */
const BY_LATER_VALUES = /^(Expand|Pad|Reduce\w+|Reshape|Resize|Slice|Split|Squeeze|Tile|TopK|Unsqueeze)$/
/** The same with the values of all their inputs. Any other operator may be random, or have a subgraph. */
const BY_ALL_VALUES = /^(ConstantOfShape|NonZero|OneHot|Range)$/

/** `nodes` are in the order in which they run. A constant is left out, since ONNX Runtime may hand it over as it is. */
export function outputsOfKnownShape(
  nodes: readonly GraphNode[],
  inputs: readonly string[],
  constants: Iterable<string>,
  outputs: readonly string[],
): string[] {
  // An empty name stands for an operand that is left out.
  const known = new Map(['', ...constants].map((name) => [name, VALUES]))
  for (const name of inputs) known.set(name, SHAPE)
  for (const node of nodes) {
    const level = levelOf(
      node,
      node.inputs.map((name) => known.get(name) ?? NOTHING),
    )
    for (const name of node.outputs) if (name !== '') known.set(name, level)
  }
  return outputs.filter((name) => known.get(name) === SHAPE && !inputs.includes(name))
}

function levelOf({ operator, domain }: GraphNode, levels: readonly number[]): number {
  const least = levels.reduce((a, b) => Math.min(a, b), VALUES)
  if (!DOMAINS.includes(domain) || least === NOTHING) return NOTHING
  if (operator === 'Shape' || operator === 'Size') return VALUES
  if (BY_SHAPES.has(operator)) return least
  const needed = BY_LATER_VALUES.test(operator) ? levels.slice(1) : BY_ALL_VALUES.test(operator) ? levels : [NOTHING]
  return needed.every((level) => level === VALUES) ? least : NOTHING
}
