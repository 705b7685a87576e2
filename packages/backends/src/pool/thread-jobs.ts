import { isFailure, type Execution, type Outcome, type Window } from '@consort/scheduler'
import { releaseAll, type Failure } from '@consort/tensor'
import { writeJob, type Flat } from './codec.ts'
import { JOB_SLOTS, type Descriptors, type Item, type Report, type ToThread } from './messages.ts'
import type { Environment, JobReport, JobStep } from './runner.ts'
import { ThreadStream } from './thread-stream.ts'

const NO_WINDOWS: readonly Window[] = []

interface Job {
  readonly serial: number
  readonly execution: Execution
  readonly steps: readonly JobStep[]
  /** By call. Each is opened by its first item, since until then the job may still be given back. */
  readonly streams: ThreadStream[] | undefined
}

/** The jobs that a thread has been given, and what it says of them. */
export class ThreadJobs {
  readonly claims = new Int32Array(new SharedArrayBuffer(JOB_SLOTS * Int32Array.BYTES_PER_ELEMENT))
  readonly #environment: Environment
  readonly #runsUserCode: boolean
  readonly #post: (message: ToThread) => void
  readonly #bySlot: (Job | undefined)[] = []
  #lastSerial = 0

  constructor(environment: Environment, runsUserCode: boolean, post: (message: ToThread) => void) {
    this.#environment = environment
    this.#runsUserCode = runsUserCode
    this.#post = post
  }

  add(bundle: Flat, slot: number, execution: Execution, steps: readonly JobStep[]): void {
    const serial = ++this.#lastSerial
    const { decoupled } = steps[0]!.config
    this.#bySlot[slot] = { serial, execution, steps, streams: decoupled ? [] : undefined }
    Atomics.store(this.claims, slot, steps.length)
    writeJob(bundle, {
      slot,
      serial,
      model: steps[0]!.id,
      calls: execution.calls.map(({ inputs, outputs, options }) => {
        return { inputs, outputs, options: this.#runsUserCode ? options : undefined }
      }),
      windows: decoupled ? execution.calls.map((_, call) => execution.windowOf(call)) : NO_WINDOWS,
      mayMerge: steps.length > 1 && execution.onward[0]!.mergeSteps !== false,
      onward: steps.slice(1).map(({ id }, index) => {
        const { sources, outputs } = execution.onward[index]!
        return { model: id, sources, outputs }
      }),
    })
  }

  takeBack(slot: number): number {
    return this.#bySlot[slot]!.steps.length - Math.max(Atomics.exchange(this.claims, slot, 0), 0)
  }

  /** An ONNX run cannot be stopped; its result is dropped. */
  cancel(slot: number, call: number): void {
    if (this.#runsUserCode) this.#post({ kind: 'cancel', serial: this.#bySlot[slot]!.serial, call })
  }

  receive({ slot, call, outcome, final }: Item): void {
    const { serial, execution, steps, streams } = this.#bySlot[slot]!
    const stream = (streams![call] ??= new ThreadStream(execution, serial, call, this.#post))
    stream.receive(outcome && this.#adopt(steps[0]!, outcome), final)
  }

  end({ slot, steps: times, outcomes }: Report): JobReport {
    const { steps, streams } = this.#bySlot[slot]!
    this.#bySlot[slot] = undefined
    const last = steps[times.length - 1]!
    const adopted = streams?.map(() => undefined) ?? outcomes.map((outcome) => this.#adopt(last, outcome))
    return { slot, steps: times, outcomes: adopted }
  }

  #adopt({ config }: JobStep, outcome: Descriptors | Failure): Outcome {
    if (isFailure(outcome)) return outcome
    const { arena, budget } = this.#environment
    const tensors = outcome.map((output, index) => {
      if (!output) return undefined
      const block = arena.adopt(output.block.offset, output.block.byteLength)
      return { datatype: config.outputs[index]!.datatype, shape: output.shape, block }
    })
    // A worker sees only the arena, and the budget counts more than that.
    const overflow = budget.overflow(0)
    if (!overflow) return tensors
    releaseAll(tensors)
    return { code: overflow.code, message: `the outputs of model '${config.name}': ${overflow.message}` }
  }
}
