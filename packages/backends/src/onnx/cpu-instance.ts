// Runs a session on one thread of the CPU's host.
import { byteLengthOf } from '@consort/tensor'
import { forOutput, runBatch } from '@consort/workers/host'
import type { BatchRunner, Instance, InstanceCall, ModelSpec, Results } from '@consort/workers/host'
import type { StepRun, ThreadContext, Value, Values } from '@consort/workers/host'
import { BoundSession, type SharedSession } from './bound-session.ts'

export class CpuInstance implements Instance, BatchRunner {
  readonly log: ThreadContext['log']
  spec!: ModelSpec
  readonly #shared: SharedSession
  readonly #thread: ThreadContext
  #session!: BoundSession
  /** The arguments of a run. */
  #arguments!: Record<`${'input' | 'output'}${'Names' | 'Values'}`, BigUint64Array>

  constructor(shared: SharedSession, thread: ThreadContext) {
    this.log = thread.log
    this.#shared = shared
    this.#thread = thread
  }

  start(spec: ModelSpec): void {
    const { inputs, outputs } = (this.#session = new BoundSession(this.#shared, spec, this.#thread))
    this.spec = spec
    this.#arguments = {
      inputNames: new BigUint64Array(inputs.length),
      inputValues: new BigUint64Array(inputs.length),
      outputNames: new BigUint64Array(outputs.length),
      outputValues: new BigUint64Array(outputs.length),
    }
  }

  run(calls: readonly InstanceCall[], step: StepRun): Results {
    return runBatch(this, calls, step)
  }

  compute(inputs: Values, wanted: readonly number[], step: StepRun): Values {
    const { inputNames, inputValues, outputNames, outputValues } = this.#arguments
    const [{ spec }, session] = [this, this.#session]
    const { api, values, handle, runOptions } = session
    const allocate = (index: number, byteLength: number) => forOutput(spec, index, () => step.allocate(byteLength))
    const known = session.knownShapesFor(inputs)
    const outputs: Value[] = []
    let count = 0
    outputValues.fill(0n)
    try {
      for (let index = 0; index < inputs.length; index++) {
        if (!inputs[index]) continue
        const { datatype, shape, bytes } = inputs[index]!
        inputValues[count] = values.wrap(datatype, session.graphShapeOf(index, shape), bytes)
        inputNames[count++] = session.inputs[index]!.address
      }
      wanted.forEach((index, at) => {
        const [shape, { datatype }] = [known[index], spec.outputs[index]!]
        outputNames[at] = session.outputs[index]!.address
        if (!shape) return
        const bytes = allocate(index, byteLengthOf(datatype, shape))
        outputs[index] = { datatype, shape, bytes }
        outputValues[at] = values.wrap(datatype, shape, bytes)
      })

      session.run(step, () =>
        api.run(handle, runOptions, inputNames, inputValues, count, outputNames, wanted.length, outputValues),
      )

      wanted.forEach((index, at) => {
        const value = outputValues[at]!
        if (session.outputs[index]!.isOptional && !api.hasValue(value)) return
        const read = () => values.read(value, spec.outputs[index]!.datatype, (length) => allocate(index, length))
        outputs[index] = session.toOutput(index, outputs[index] ?? read(), known)
      })
      return outputs
    } finally {
      for (let at = 0; at < count; at++) api.releaseValue(inputValues[at])
      for (const value of outputValues) if (value) api.releaseValue(value)
    }
  }
}
