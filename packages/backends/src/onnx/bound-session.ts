// What the instances on the CPU and on a GPU have in common: a session's ports, and runs that can be stopped.
import type { FileSignature } from '@consort/config'
import { elementCount, messageOf, type Shape } from '@consort/tensor'
import type { Bytes, ModelSpec, StepRun, ThreadContext, Value } from '@consort/workers/host'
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
  readonly gpu: SharedGpuSession | undefined
}

export interface SharedGpuSession {
  readonly id: number
  /** The session's own allocator there, and what describes its memory. */
  readonly allocator: string
  readonly memoryInfo: string
  readonly hasConvolutions: boolean
  /** Set if it captures CUDA graphs: the batch sizes that its config names for them. */
  readonly graphSizes: readonly number[] | undefined
}

export interface Port {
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

/** A session as one thread runs it, for one config. */
export class BoundSession {
  readonly api: Api
  readonly handle: Pointer
  readonly values: OnnxValues
  readonly runOptions: Pointer
  readonly inputs: readonly Port[]
  readonly outputs: readonly Port[]
  readonly #shared: SharedSession
  readonly #spec: ModelSpec
  /** By the shapes of a run's inputs: those that its outputs have had. */
  readonly #shapes = new Map<string, (Shape | undefined)[]>()

  constructor(shared: SharedSession, spec: ModelSpec, { interruptHandle }: ThreadContext) {
    const api = (this.api = loadApi(shared.library))
    // The main thread may use these run options at any time, so they are never released, and pass on to a later thread.
    perThread ??= {
      values: new OnnxValues(api),
      runOptions: (interruptHandle[0] ||= api.createRunOptions()),
      shrinks: undefined,
    }
    const portOf = (tensors: FileSignature['inputs'], { name }: { name: string }): Port => {
      const { shape, presence, datatype } = tensors.find((tensor) => tensor.name === name)!
      const text = Buffer.from(`${name}\0`)
      const hasKnownShape = datatype !== 'BYTES' && !presence && shared.knownShapes.includes(name)
      const isScalar = shape?.length === 0 && spec.maxBatchSize === 0
      return { name: text, address: koffi.address(text), isScalar, isOptional: presence === 'optional', hasKnownShape }
    }
    this.handle = BigInt(shared.handle)
    this.values = perThread.values
    this.runOptions = perThread.runOptions
    this.inputs = [...spec.inputs, ...spec.batchInputs].map((input) => portOf(shared.file.inputs, input))
    this.outputs = spec.outputs.map((output) => portOf(shared.file.outputs, output))
    this.#shared = shared
    this.#spec = spec
  }

  /** An input's shape as the graph has it. */
  graphShapeOf(input: number, shape: Shape): Shape {
    return this.inputs[input]!.isScalar && elementCount(shape) === 1 ? [] : shape
  }

  /** An output as the protocol has it. Its shape is kept in `known`, if it will be the same the next time. */
  toOutput<B extends Bytes>(index: number, output: Value<B>, known: (Shape | undefined)[]): Value<B> {
    const { dims, reshape = dims } = this.#spec.outputs[index]!
    if (this.outputs[index]!.hasKnownShape) known[index] = output.shape
    return output.shape.length === 0 && this.#spec.maxBatchSize === 0
      ? { ...output, shape: reshape.map(() => 1) }
      : output
  }

  /** The shapes that the outputs are known to have for inputs of these shapes. It is the same list each time. */
  knownShapesFor(inputs: readonly ({ readonly shape: Shape } | undefined)[]): (Shape | undefined)[] {
    if (this.#shared.knownShapes.length === 0) return []
    const key = shapesKey(inputs)
    let shapes = this.#shapes.get(key)
    if (!shapes) {
      if (this.#shapes.size === MAX_REMEMBERED_SHAPES) this.#shapes.delete(this.#shapes.keys().next().value!)
      this.#shapes.set(key, (shapes = []))
    }
    return shapes
  }

  /** `call` runs the session with `runOptions`. */
  run(step: StepRun, call: () => void): void {
    const [{ api, runOptions }, { shrinks }] = [this, this.#shared]
    if (perThread!.shrinks !== shrinks) api.addRunEntry(runOptions, SHRINK_ARENAS, (perThread!.shrinks = shrinks))
    step.enterModel()
    for (let attempt = 1; ; attempt++) {
      try {
        call()
        return step.leaveModel()
      } catch (error) {
        if (!messageOf(error).includes('terminate flag') || attempt === MAX_ATTEMPTS) throw error
        // The interrupt may have been meant for an earlier run of this thread.
        api.unsetTerminate(runOptions)
        if (step.isAbandoned) throw error
      }
    }
  }
}

export function shapesKey(inputs: readonly ({ readonly shape: Shape } | undefined)[]): string {
  let key = ''
  for (const input of inputs) key += `${input?.shape.join() ?? 'none'};`
  return key
}
