// Runs a session on one thread of its host.
import type { FileSignature } from '@consort/config'
import { ConsortError, elementBytes, elementCount, messageOf, toFailure } from '@consort/tensor'
import type { EncodedTensor, NumericType, Shape } from '@consort/tensor'
import { runBatch } from '@consort/workers/host'
import type {
  BatchRunner,
  Instance,
  InstanceCall,
  ModelSpec,
  StepRun,
  ThreadContext,
  Values,
} from '@consort/workers/host'
import koffi from 'koffi'
import { loadApi, type Api, type Pointer } from './api.ts'
import { SHRINK_ARENAS } from './environment.ts'
import { OnnxValues } from './values.ts'

/** What the threads are told of a session. */
export interface SharedSession {
  readonly library: string
  readonly handle: string
  readonly file: FileSignature
  /** The outputs whose shapes follow from the shapes of the inputs. */
  readonly knownShapes: readonly string[]
  readonly shrinks: string
}

interface Port {
  /** Its name as C reads it, which is kept here for as long as its address is used. */
  readonly name: Buffer
  readonly address: Pointer
  /** The protocol has no scalars, so one crosses it as a tensor of one element. */
  readonly isScalar: boolean
  readonly isOptional: boolean
  readonly hasKnownShape: boolean
}

const MAX_REMEMBERED_SHAPES = 256
/** More than the late interrupts of all the jobs that a thread can have had. A model's own error may have the same words. */
const MAX_ATTEMPTS = 100

/** What the sessions of a thread share. */
let perThread: { readonly values: OnnxValues; readonly runOptions: Pointer; shrinks: string | undefined } | undefined

export class OnnxInstance implements Instance, BatchRunner {
  readonly log: ThreadContext['log']
  spec!: ModelSpec
  readonly #api: Api
  readonly #session: SharedSession
  readonly #handle: Pointer
  readonly #thread: NonNullable<typeof perThread>
  /** By the shapes of a run's inputs: those that its outputs have had. */
  readonly #shapes = new Map<string, (Shape | undefined)[]>()
  #inputs: readonly Port[] = []
  #outputs: readonly Port[] = []
  /** The arguments of a run: the names and the values of its inputs, and those of its outputs. */
  #arguments: BigUint64Array[] = []

  constructor(session: SharedSession, { log, interruptHandle }: ThreadContext) {
    const api = (this.#api = loadApi(session.library))
    // The main thread may use these run options at any time, so they are never released, and pass on to a later thread.
    perThread ??= {
      values: new OnnxValues(api),
      runOptions: (interruptHandle[0] ||= api.createRunOptions()),
      shrinks: undefined,
    }
    this.log = log
    this.#session = session
    this.#handle = BigInt(session.handle)
    this.#thread = perThread
  }

  start(spec: ModelSpec): void {
    const { file, knownShapes } = this.#session
    const portOf = (tensors: FileSignature['inputs'], { name }: { name: string }): Port => {
      const { shape, presence, datatype } = tensors.find((tensor) => tensor.name === name)!
      const text = Buffer.from(`${name}\0`)
      const hasKnownShape = datatype !== 'BYTES' && !presence && knownShapes.includes(name)
      const isScalar = shape?.length === 0 && spec.maxBatchSize === 0
      return { name: text, address: koffi.address(text), isScalar, isOptional: presence === 'optional', hasKnownShape }
    }
    this.spec = spec
    this.#inputs = [...spec.inputs, ...spec.batchInputs].map((input) => portOf(file.inputs, input))
    this.#outputs = spec.outputs.map((output) => portOf(file.outputs, output))
    this.#arguments = [this.#inputs, this.#inputs, this.#outputs, this.#outputs].map(
      ({ length }) => new BigUint64Array(length),
    )
  }

  run(calls: readonly InstanceCall[], step: StepRun) {
    return runBatch(this, calls, step)
  }

  compute(inputs: Values, wanted: readonly number[], step: StepRun): Values {
    const [inputNames, inputValues, outputNames, outputValues] = this.#arguments as [
      BigUint64Array,
      BigUint64Array,
      BigUint64Array,
      BigUint64Array,
    ]
    const { values } = this.#thread
    const shapes = this.#shapesFor(inputs)
    const outputs: EncodedTensor[] = []
    let inputCount = 0
    outputValues.fill(0n)
    try {
      for (let index = 0; index < inputs.length; index++) {
        if (!inputs[index]) continue
        const [{ datatype, shape, bytes }, { address, isScalar }] = [inputs[index]!, this.#inputs[index]!]
        inputValues[inputCount] = values.wrap(datatype, isScalar && elementCount(shape) === 1 ? [] : shape, bytes)
        inputNames[inputCount++] = address
      }
      wanted.forEach((index, at) => {
        const [shape, { datatype }] = [shapes[index], this.spec.outputs[index]!]
        outputNames[at] = this.#outputs[index]!.address
        if (!shape) return
        const bytes = this.#allocate(index, elementCount(shape) * elementBytes(datatype as NumericType), step)
        outputs[index] = { datatype, shape, bytes }
        outputValues[at] = values.wrap(datatype, shape, bytes)
      })

      step.enterModel()
      this.#runSession(inputCount, wanted.length, step)
      step.leaveModel()

      wanted.forEach((index, at) => {
        const [value, port, { datatype, dims, reshape = dims }] = [
          outputValues[at]!,
          this.#outputs[index]!,
          this.spec.outputs[index]!,
        ]
        if (port.isOptional && !this.#api.hasValue(value)) return
        const output = (outputs[index] ??= values.read(value, datatype, (length) =>
          this.#allocate(index, length, step),
        ))
        if (port.hasKnownShape) shapes[index] = output.shape
        if (output.shape.length === 0 && this.spec.maxBatchSize === 0)
          outputs[index] = { ...output, shape: reshape.map(() => 1) }
      })
      return outputs
    } finally {
      for (let at = 0; at < inputCount; at++) this.#api.releaseValue(inputValues[at])
      for (const value of outputValues) if (value) this.#api.releaseValue(value)
    }
  }

  #runSession(inputCount: number, outputCount: number, step: StepRun): void {
    const [api, thread, { shrinks }] = [this.#api, this.#thread, this.#session]
    const [inputNames, inputValues, outputNames, outputValues] = this.#arguments
    if (thread.shrinks !== shrinks) api.addRunEntry(thread.runOptions, SHRINK_ARENAS, (thread.shrinks = shrinks))
    for (let attempt = 1; ; attempt++) {
      try {
        return api.run(
          this.#handle,
          thread.runOptions,
          inputNames,
          inputValues,
          inputCount,
          outputNames,
          outputCount,
          outputValues,
        )
      } catch (error) {
        if (!messageOf(error).includes('terminate flag') || attempt === MAX_ATTEMPTS) throw error
        // The interrupt may have been meant for an earlier run of this thread.
        api.unsetTerminate(thread.runOptions)
        if (step.isAbandoned) throw error
      }
    }
  }

  #shapesFor(inputs: Values): (Shape | undefined)[] {
    if (this.#session.knownShapes.length === 0) return []
    let key = ''
    for (const input of inputs) key += `${input?.shape.join() ?? 'none'};`
    let shapes = this.#shapes.get(key)
    if (!shapes) {
      if (this.#shapes.size === MAX_REMEMBERED_SHAPES) this.#shapes.delete(this.#shapes.keys().next().value!)
      this.#shapes.set(key, (shapes = []))
    }
    return shapes
  }

  #allocate(output: number, byteLength: number, step: StepRun): Uint8Array {
    try {
      return step.allocate(byteLength)
    } catch (error) {
      const { code, message } = toFailure(error)
      throw new ConsortError(code, `output '${this.spec.outputs[output]!.name}': ${message}`)
    }
  }
}
