// What a client must do without ensembles: call each model itself, and carry the tensors between them.
import { findBackend } from '@consort/backends'
import type { Client, InferOptions } from '@consort/client'
import type { TensorMessage } from '@consort/config'
import { convertShape, fitsDims, type Shape, type TensorLike } from '@consort/tensor'
import { isDecoupled, isStateful, type Pipeline, type Step } from './pipeline.ts'

export type Tensors = Readonly<Record<string, TensorLike>>
export type Call = (inputs: Tensors) => Promise<Tensors>

/** How a tensor is declared: `dims`, behind a batch axis if it `batches`. */
interface Form {
  readonly dims: Shape
  readonly batches: boolean
}

interface Value {
  readonly tensor: TensorLike
  readonly batches: boolean
}

type Caller = Pick<Client, 'infer'>

/** One request. */
export function direct(client: Caller, model: Pipeline, options: InferOptions = {}): Call {
  const version = model.isPinned ? model.version : undefined
  const isAll =
    model.config.output
      .map(({ name }) => name)
      .sort()
      .join() === model.outputs.toSorted().join()
  const asked = { ...options, version, outputs: isAll ? undefined : model.outputs }
  return async (inputs) => (await client.infer(model.name, inputs, asked)).outputs
}

/**
 * One request for each step, and for theirs if they are ensembles too. Throws where that would not be the ensemble's
 * work: at once if the config shows it, and from the call if the rows do.
 */
export function sequential(client: Caller, model: Pipeline, options: InferOptions = {}): Call {
  if (!model.steps) return direct(client, model, options)
  const { input, output, max_batch_size } = model.config
  const batches = max_batch_size > 0
  const steps = model.steps.map((step) => prepare(client, model, step, options))
  const ownInputs = input.map((spec) => ({ name: spec.name, ...formsOf(spec) }))
  const ownOutputs = output
    .filter(({ name }) => model.outputs.includes(name))
    .map((spec) => ({ name: spec.name, ...formsOf(spec) }))
  const reshape = (tensor: TensorLike, from: Shape, to: Shape): TensorLike =>
    from === to ? tensor : { ...tensor, shape: convertShape(tensor.shape, from, to, Number(batches)) }

  return async (inputs) => {
    const values = new Map<string, Value>()
    for (const { name, outer, inner } of ownInputs) {
      if (Object.hasOwn(inputs, name)) values.set(name, { tensor: reshape(inputs[name]!, outer, inner), batches })
    }
    for (const run of steps) await run(values)
    const outputs: Record<string, TensorLike> = {}
    for (const { name, outer, inner } of ownOutputs) {
      const value = values.get(name)
      if (value) outputs[name] = reshape(carry(value, { dims: inner, batches }), inner, outer)
    }
    return outputs
  }
}

function prepare(client: Caller, ensemble: Pipeline, step: Step, options: InferOptions) {
  const { wiring, model } = step
  const label = `step ${step.number} ('${model.name}') of '${ensemble.name}'`
  const obstacle = obstacleIn(step)
  if (obstacle) throw new Error(`${label} ${obstacle}`)

  const call = sequential(client, model, options)
  const mostRows = model.config.max_batch_size
  const batches = mostRows > 0
  const reads = Object.entries(wiring.input_map).map(([port, tensor]) => {
    const { outer } = formsOf(model.config.input.find(({ name }) => name === port)!)
    return { port, tensor, form: { dims: outer, batches } }
  })
  return async (values: Map<string, Value>): Promise<void> => {
    const inputs: Record<string, TensorLike> = {}
    for (const { port, tensor, form } of reads) {
      const value = values.get(tensor)
      if (!value) continue
      const rows = (inputs[port] = carry(value, form)).shape[0]!
      if (batches && rows === 0) throw new Error(`${label} gets no rows, so the server skips it`)
      if (batches && rows > mostRows) {
        throw new Error(`${label} gets ${rows} rows, which the server splits into batches of ${mostRows}`)
      }
    }
    const outputs = await call(inputs)
    for (const port of model.outputs) {
      if (outputs[port])
        values.set(wiring.output_map[port]!, { tensor: asInEnsemble(model, port, outputs[port]), batches })
    }
  }
}

/** Puts back the axes of size 1 that some backends leave out for a client. */
function asInEnsemble({ config }: Pipeline, port: string, tensor: TensorLike): TensorLike {
  const { dims, reshape } = config.output.find(({ name }) => name === port)!
  if (reshape || !findBackend(config.backend)?.squeezesOutputs) return tensor
  const [rows, ...sizes] = tensor.shape
  const row = dims.slice(config.max_batch_size > 0 ? 0 : 1).map((size) => (Number(size) === 1 ? 1 : sizes.shift()!))
  return { ...tensor, shape: [rows!, ...row] }
}

function obstacleIn({ wiring, model }: Step): string | undefined {
  if (wiring.for_each?.length) return "has 'for_each', and a client could send its slices in many ways"
  if (wiring.when || wiring.unless) return 'has a condition, and a client could choose and merge its rows in many ways'
  if (isDecoupled(model)) return 'streams, and a client could pass its items on in many ways'
  if (isStateful(model)) return 'is stateful, and only the server keeps the steps of a sequence in order'
  return undefined
}

/** Callers see `outer`, and an ensemble's steps see `inner`. They are one array if there is no reshape. */
function formsOf({ dims, reshape }: TensorMessage): { outer: Shape; inner: Shape } {
  const outer = dims.map(Number)
  return { outer, inner: reshape ? reshape.shape.map(Number) : outer }
}

/** Adds or drops a batch of one between a side that batches and one that does not, as the scheduler's wires do. */
function carry({ tensor, batches }: Value, reader: Form): TensorLike {
  if (batches === reader.batches) return tensor
  const { shape } = tensor
  const fits = fitsDims(shape, reader.dims)
  if (reader.batches) return fits ? { ...tensor, shape: [1, ...shape] } : tensor
  return !fits && shape[0] === 1 ? { ...tensor, shape: shape.slice(1) } : tensor
}
