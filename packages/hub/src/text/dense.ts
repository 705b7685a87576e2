// The modules after pooling, as one small ONNX graph.
import { encodeModel, type ModelNode, type ModelWeights } from '@consort/backends'
import { formatShape } from '@consort/tensor'
import type { Json } from '../files.ts'
import { readSafetensors } from '../safetensors.ts'
import { lacksSafetensors } from '../weights.ts'
import { cannotReproduce, unknownKey, type Module } from './modules.ts'

const OPSET = 20
const ACTIVATIONS = new Map([
  ['Identity', 'Identity'],
  ['Tanh', 'Tanh'],
  ['ReLU', 'Relu'],
  ['GELU', 'Gelu'],
  ['Sigmoid', 'Sigmoid'],
])
const TENSOR_SETTINGS = ['module_input_name', 'module_output_name']
const DENSE_SETTINGS = ['in_features', 'out_features', 'bias', 'activation_function', 'use_residual']

/** Throws unless the module reads and writes the text's vector, and has no settings but the known ones. */
export async function settingsOf({ type, files }: Module, known: readonly string[] = []): Promise<Json> {
  const settings = await files.json('config.json')
  const unknown =
    unknownKey(settings, [...known, ...TENSOR_SETTINGS]) ??
    TENSOR_SETTINGS.find((key) => (settings[key] ?? 'sentence_embedding') !== 'sentence_embedding')
  if (unknown) throw cannotReproduce(`the setting '${unknown}' of its module ${type}`)
  return settings
}

/** From the input `pooled` to the output `embedding`. */
export class DenseGraph {
  /** Of the vector so far. */
  width: number
  readonly inputWidth: number
  readonly #nodes: ModelNode[] = []
  readonly #weights: ModelWeights[] = []
  #last = 'pooled'

  constructor(width: number) {
    this.width = this.inputWidth = width
  }

  get isEmpty(): boolean {
    return this.#nodes.length === 0
  }

  async add(module: Module): Promise<void> {
    switch (module.type) {
      case 'Dense':
        return this.#addDense(module)
      case 'Normalize':
        await settingsOf(module)
        return void this.#apply('LpNormalization', [this.#last])
      case 'LayerNorm': {
        await settingsOf(module, ['dimension'])
        const weights = await this.#weightsOf(module)
        const [scale, bias] = [weights('norm.weight', this.width), weights('norm.bias', this.width)]
        return void this.#apply('LayerNormalization', [this.#last, scale, bias])
      }
      default:
        throw cannotReproduce(`its module ${module.type}`)
    }
  }

  truncate(width: number): void {
    if (width >= this.width) return
    const [start, end, axis] = [0, width, 1].map((value) => this.#constant([1], BigInt64Array.of(BigInt(value))))
    this.#apply('Slice', [this.#last, start!, end!, axis!])
    this.width = width
  }

  encode(): Uint8Array {
    return encodeModel({
      opset: OPSET,
      inputs: [{ name: 'pooled', shape: [-1, this.inputWidth] }],
      output: { name: 'embedding', shape: [-1, this.width] },
      nodes: this.#nodes.with(-1, { ...this.#nodes.at(-1)!, output: 'embedding' }),
      weights: this.#weights,
    })
  }

  async #addDense(module: Module): Promise<void> {
    const settings = await settingsOf(module, DENSE_SETTINGS)
    const name = String(settings.activation_function ?? 'torch.nn.Tanh')
    const activation = name.startsWith('torch.') && ACTIVATIONS.get(name.split('.').at(-1)!)
    if (!activation) throw cannotReproduce(`the activation ${name} of its module Dense`)
    const weights = await this.#weightsOf(module)
    const [input, from, to] = [this.#last, this.width, Number(settings.out_features)]
    const bias = settings.bias === false ? [] : [weights('linear.bias', to)]
    const linear = this.#apply('Gemm', [input, weights('linear.weight', to, from), ...bias], { transB: 1 })
    const output = this.#apply(activation, [linear])
    if (settings.use_residual) {
      const residual =
        from === to ? input : this.#apply('Gemm', [input, weights('residual.weight', to, from)], { transB: 1 })
      this.#apply('Add', [output, residual])
    }
    this.width = to
  }

  /** Gives a function that copies one of the module's tensors into the graph. */
  async #weightsOf({ type, files }: Module): Promise<(name: string, ...shape: number[]) => string> {
    if (!files.has('model.safetensors')) throw new Error(`its module ${type} has ${lacksSafetensors(files)}`)
    const stored = readSafetensors(await files.path('model.safetensors'))
    return (name, ...shape) => {
      const found = stored.get(name)
      if (found?.shape.join() === shape.join()) return this.#constant(shape, found.read())
      throw new Error(`its module ${type} has no weights '${name}' of the shape ${formatShape(shape)}`)
    }
  }

  #constant(shape: readonly number[], data: ModelWeights['data']): string {
    const name = `weights_${this.#weights.length}`
    this.#weights.push({ name, shape, data })
    return name
  }

  #apply(operator: string, inputs: string[], attributes: Record<string, number> = {}): string {
    this.#last = `${operator}_${this.#nodes.length}`
    this.#nodes.push({ operator, inputs, output: this.#last, attributes })
    return this.#last
  }
}
