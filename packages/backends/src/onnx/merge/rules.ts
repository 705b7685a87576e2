// Which graphs may be merged. By default: those that are deterministic, and whose output shapes follow from their input
// shapes. For these, one good run step by step shows that the checks between the steps pass for all inputs of those
// shapes. A chain that is merged on request makes those checks in every run, and so need only be deterministic.
import { graphsIn, tensorsIn, type Model } from './format.ts'

const names = (list: string): string[] => list.trim().split(/\s+/)

/** The shapes of their results follow from the shapes of their operands. */
const SHAPED_BY_SHAPES = new Set(
  names(`
    Abs Add And ArgMax ArgMin AveragePool BatchNormalization Cast Ceil Clip Concat Constant Conv Cos CumSum Div Elu
    Equal Erf Exp Flatten Floor Gather GatherElements Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual
    HardSigmoid HardSwish Identity IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax
    LpNormalization MatMul Max MaxPool Mean Min Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shape Sigmoid
    Sign Sin Size Softmax Softplus Sqrt Sub Sum Tanh Transpose Where Xor`),
)

/** The same, but their operands after the first hold sizes or axes, and so must not depend on the data. */
const SHAPED_BY_OPERANDS = new Set(
  names(`
    Expand Pad ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
    Reshape Slice Split Squeeze Tile TopK Unsqueeze`),
)

/** Before this, an initializer could not be an input's default, as the one at a seam is. */
export const OLDEST_IR_VERSION = 4
const RANDOM = /^(Random|Bernoulli$|Multinomial$)/

/** Starts the error of a merge that could not be compared with its steps, because they fail on that request. */
export const BAD_SAMPLE = 'the steps failed on the request that it tried'

export const isStandard = ({ domain }: { domain: string }): boolean => domain === '' || domain === 'ai.onnx'

/** What keeps a model from being merged even if an ensemble asks for it. */
export function obstacleOnRequest({ graph, functions }: Model): string | undefined {
  if (functions.length > 0) return 'has functions'
  const graphs = graphsIn(graph)
  const nodes = graphs.flatMap(({ nodes }) => nodes)
  const isSparse =
    graphs.some(({ sparseInitializers }) => sparseInitializers.length > 0) ||
    nodes.some(({ attributes }) => attributes.some(({ sparseTensor }) => sparseTensor.length > 0))
  if (isSparse) return 'has sparse tensors'
  const random = nodes.find(({ operator }) => RANDOM.test(operator))
  return random && `uses the operator ${random.operator}`
}

/** What keeps a model from being merged by default. `fed` names the inputs that callers give it. */
export function obstacleIn(model: Model, fed: readonly string[]): string | undefined {
  const { irVersion, graph } = model
  if (irVersion < OLDEST_IR_VERSION) return `has IR version ${irVersion}`
  if (tensorsIn(graph).some(({ isExternal }) => isExternal)) return 'has external data'

  /** Values that are the same for all inputs of the same shapes. */
  const fixed = new Set(['', ...graph.initializers.map(({ name }) => name).filter((name) => !fed.includes(name))])
  const isFixed = (name: string): boolean => fixed.has(name)
  for (const node of graph.nodes) {
    const { operator, inputs, outputs } = node
    const takesSizes = SHAPED_BY_OPERANDS.has(operator)
    if (!isStandard(node) || !(takesSizes || SHAPED_BY_SHAPES.has(operator))) return `uses the operator ${operator}`
    if (takesSizes && !inputs.slice(1).every(isFixed)) return `has a ${operator} whose shape depends on the data`
    if (operator === 'Shape' || operator === 'Size' || inputs.every(isFixed))
      for (const name of outputs) fixed.add(name)
  }
  return obstacleOnRequest(model)
}
