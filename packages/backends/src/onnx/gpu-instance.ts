// Runs a session on one thread of a GPU's host. Each run ends only when the GPU has finished it.
import { isFailure, rowsOf } from '@consort/scheduler'
import { byteLengthOf, GPU_ALIGNMENT_BYTES, toFailure, type Shape } from '@consort/tensor'
import { forOutput, GpuBytes, runBatch, usingGpu } from '@consort/workers/host'
import type { BatchRunner, Bytes, Instance, InstanceCall, ModelSpec, Results } from '@consort/workers/host'
import type { StepRun, ThreadContext, Value, Values } from '@consort/workers/host'
import type { Pointer } from './api.ts'
import { BatchSizes } from './batch-sizes.ts'
import { BoundSession, shapesKey, type SharedSession } from './bound-session.ts'
import { needingMemory, SessionWorkspace } from './gpu-workspace.ts'
import { Graphs, NO_GRAPH, type Graph } from './graphs.ts'

export class GpuInstance implements Instance<Bytes>, BatchRunner<Bytes> {
  readonly log: ThreadContext['log']
  spec!: ModelSpec
  gpu!: SessionWorkspace
  readonly #shared: SharedSession
  readonly #thread: ThreadContext
  readonly #memoryInfo: Pointer
  #session!: BoundSession
  #graphs: Graphs | undefined
  #sizes: BatchSizes | undefined

  constructor(shared: SharedSession, thread: ThreadContext) {
    this.log = thread.log
    this.#shared = shared
    this.#thread = thread
    this.#memoryInfo = BigInt(shared.gpu!.memoryInfo)
  }

  start(spec: ModelSpec): void {
    const { graphSizes, hasConvolutions } = this.#shared.gpu!
    this.spec = spec
    this.#session = new BoundSession(this.#shared, spec, this.#thread)
    this.gpu = new SessionWorkspace(this.#session.api, this.#shared.gpu!, this.#thread)
    this.#graphs = graphSizes && new Graphs(this.gpu)
    // A model that has a batcher already takes rows that have nothing to do with each other.
    const isBatched = spec.json.dynamic_batching !== undefined || spec.json.sequence_batching !== undefined
    if ((graphSizes || (hasConvolutions && isBatched)) && hasPlainRows(spec)) {
      this.#sizes = new BatchSizes(spec.maxBatchSize, graphSizes ?? [], !graphSizes)
    }
  }

  run(calls: readonly InstanceCall<Bytes>[], step: StepRun): Results<Bytes> | Promise<never> {
    return usingGpu(() => {
      const results = runBatch<Bytes>(this, calls, step)
      if (step.wasRetried || results.some(isFailure)) return this.#afterFailure() ?? results
      this.gpu.stream.report()
      return results
    })
  }

  compute(
    inputs: Values<Bytes>,
    wanted: readonly number[],
    step: StepRun,
    calls: readonly InstanceCall<Bytes>[],
  ): Values<Bytes> {
    const rows = rowsOf(this.spec, inputs)
    const size = this.#sizes?.sizeFor(rows) ?? rows
    // A lone request's output can be written where it is to stay.
    const inPlace = calls.length === 1 && size === rows ? calls[0]!.gpuOutputs : []
    const outputs = this.#computeRows(inputs, rows, size, wanted, inPlace, step)
    if (size === rows) return outputs
    if (outputs.every((output) => !output || output.shape[0] === size)) {
      return outputs.map((output) => output && firstRows(output, rows))
    }
    this.#sizes = undefined
    return this.compute(inputs, wanted, step, calls)
  }

  /** The inputs have so many `rows`, and those are repeated up to `size`. */
  #computeRows(
    given: Values<Bytes>,
    rows: number,
    size: number,
    wanted: readonly number[],
    inPlace: readonly number[],
    step: StepRun,
  ): Values<Bytes> {
    const { spec } = this
    const shaped = given.map(
      (input) => input && { ...input, shape: size === rows ? input.shape : input.shape.with(0, size) },
    )
    const known = this.#session.knownShapesFor(shaped)
    const graph = this.#graphFor(shaped, known)
    const inputs = shaped.map((input, index) => input && this.#toGpu(input, graph?.inputs[index]))
    // A graph has the outputs of its capture, so it gets them all.
    const computed = this.#graphs ? [...spec.outputs.keys()] : wanted
    const targets: Value<GpuBytes>[] = []
    for (const index of computed) {
      const [shape, { datatype }] = [known[index], spec.outputs[index]!]
      const byteLength = shape && byteLengthOf(datatype, shape)
      if (!byteLength) continue
      const inArena = () =>
        inPlace.includes(index) ? forOutput(spec, index, () => step.allocateOnGpu(byteLength)) : undefined
      targets[index] = { datatype, shape, bytes: graph?.outputs[index] ?? inArena() ?? this.gpu.allocate(byteLength) }
    }
    // The session has streams of its own, which do not wait for this one.
    this.gpu.finish()
    const results = this.#runBound(inputs, computed, targets, graph, step)
    const outputs: Value<Bytes>[] = []
    computed.forEach((index, at) => {
      const output = targets[index] ?? this.#read(index, results[at]!)
      const formed = output && this.#session.toOutput(index, output, known)
      if (formed && wanted.includes(index)) outputs[index] = formed
    })
    return outputs
  }

  /** The first run with a set of shapes shows those of the outputs, and the second is captured. */
  #graphFor(inputs: Values<Bytes>, known: readonly (Shape | undefined)[]): Graph | undefined {
    const { outputs } = this.spec
    if (!this.#graphs || outputs.some((_, index) => !known[index])) return undefined
    const inputSizes = inputs.map((input) => input && byteLengthOf(input.datatype, input.shape))
    const outputSizes = outputs.map(({ datatype }, index) => byteLengthOf(datatype, known[index]!))
    return this.#graphs.find(shapesKey(inputs), inputSizes, outputSizes)
  }

  /** Its shape may have more rows than its bytes. Strings and empty tensors stay on the host. */
  #toGpu(input: Value<Bytes>, buffer: GpuBytes | undefined): Value<Bytes> {
    const { datatype, shape, bytes: source } = input
    if (datatype === 'BYTES' || source.length === 0) return input
    const byteLength = byteLengthOf(datatype, shape)
    const isAligned = source instanceof GpuBytes && source.address % GPU_ALIGNMENT_BYTES === 0
    if (isAligned && !buffer && source.length === byteLength) return input
    const bytes = buffer ?? this.gpu.allocate(byteLength)
    this.gpu.copy(bytes.subarray(0, source.length), source)
    this.gpu.repeat(bytes, source.length)
    return { datatype, shape, bytes }
  }

  /** Gives a value for each of `outputs`, which lasts as long as the workspace. */
  #runBound(
    inputs: Values<Bytes>,
    outputs: readonly number[],
    targets: Values<GpuBytes>,
    graph: Graph | undefined,
    step: StepRun,
  ): Pointer[] {
    const session = this.#session
    const { api, values, handle, runOptions } = session
    const wrap = ({ datatype, bytes }: Value<Bytes>, shape: Shape): Pointer =>
      this.gpu.hold(
        bytes instanceof GpuBytes
          ? values.wrapOnGpu(datatype, shape, bytes, this.#memoryInfo)
          : values.wrap(datatype, shape, bytes),
      )
    const binding = api.createBinding(handle)
    const run = (graphId: number): void => {
      if (this.#graphs) api.addRunEntry(runOptions, 'gpu_graph_id', String(graphId))
      needingMemory(() => session.run(step, () => api.runBound(handle, runOptions, binding)))
    }
    try {
      inputs.forEach((input, index) => {
        if (input)
          api.bindInput(binding, session.inputs[index]!.address, wrap(input, session.graphShapeOf(index, input.shape)))
      })
      for (const index of outputs) {
        const [target, { address }] = [targets[index], session.outputs[index]!]
        const memoryInfo = this.spec.outputs[index]!.datatype === 'BYTES' ? values.cpuMemoryInfo : this.#memoryInfo
        if (target) api.bindOutput(binding, address, wrap(target, target.shape))
        else api.bindOutputToMemory(binding, address, memoryInfo)
      }
      if (graph) this.#graphs!.run(graph, run)
      else run(NO_GRAPH)
      return outputs.every((index) => targets[index])
        ? []
        : values.outputsOf(binding).map((value) => this.gpu.hold(value))
    } finally {
      api.releaseBinding(binding)
    }
  }

  #read(index: number, value: Pointer): Value<Bytes> | undefined {
    const { api, values, outputs } = this.#session
    if (outputs[index]!.isOptional && !api.hasValue(value)) return undefined
    return values.viewOnGpu(value, this.spec.outputs[index]!.datatype)
  }

  #afterFailure(): Promise<never> | undefined {
    try {
      const { stream } = this.gpu
      stream.report()
      return stream.abortIfSpoiled()
    } catch (error) {
      const { code, message } = toFailure(error)
      // A GPU that had no room for this thread's stream may have room at its next run.
      return code === 'UNAVAILABLE' ? undefined : this.#thread.abort(`a thread cannot use its GPU: ${message}`)
    }
  }
}

/** Whether a batch is the same with some of its rows repeated at its end. */
function hasPlainRows({ maxBatchSize, inputs, outputs, joins, batchInputs, splits }: ModelSpec): boolean {
  const isRagged = batchInputs.length > 0 || joins.some(({ isRagged }) => isRagged)
  const hasStrings = [...inputs, ...outputs].some(({ datatype }) => datatype === 'BYTES')
  return maxBatchSize > 1 && !isRagged && !hasStrings && splits.every(({ scatteredBy }) => scatteredBy === undefined)
}

function firstRows({ datatype, shape, bytes }: Value<Bytes>, rows: number): Value<Bytes> {
  return { datatype, shape: shape.with(0, rows), bytes: bytes.subarray(0, (bytes.length / shape[0]!) * rows) }
}
