import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import { isFailure, NO_COMPUTE, type CallContent, type Execution, type Outcome } from '@consort/scheduler'
import { ConsortError, releaseAll, toFailure, type Failure, type TensorRef } from '@consort/tensor'
import type { Environment, JobReport, ScriptResponse } from '../pool/runner.ts'
import { ScriptCalls } from '../pool/script-calls.ts'
import { PythonJob } from './job.ts'
import { orderOutputs } from './outputs.ts'
import type { PythonProcess } from './process.ts'
import type { FromPython, WireFailure, WireResponse } from './protocol.ts'
import { fromWireFailure, inRegion, optionsOf, toWireTensor } from './wire.ts'

export type JobMessage = Extract<FromPython, { 0: 'result' | 'skipped' | 'grow' | 'infer' | 'read' }>

/** Whom a job is run for: the pool, or a warm-up. */
export interface Order {
  readonly slot: number
  readonly calls: readonly CallContent[]
  onReport(report: JobReport): void
  /** Undefined if the model may not call others. */
  onCall(slot: number): Execution | undefined
}

interface Pending {
  readonly number: number
  readonly order: Order
  readonly job: PythonJob
  sent: boolean
}

const DURING_WARMUP: Failure = { code: 'UNAVAILABLE', message: 'a model cannot call others during its warm-up' }

/** The jobs that one Python process has been given, and its messages about them. */
export class PythonJobs {
  readonly #process: PythonProcess
  readonly #config: ModelConfig
  readonly #concurrency: number
  readonly #environment: Environment
  readonly #calls: ScriptCalls
  /** In the order in which they start. */
  readonly #pending: Pending[] = []
  #lastNumber = 0
  #expectedBytes = 0
  #ended = false

  constructor(process: PythonProcess, config: ModelConfig, concurrency: number, environment: Environment) {
    this.#process = process
    this.#config = config
    this.#concurrency = concurrency
    this.#environment = environment
    this.#calls = new ScriptCalls(environment)
  }

  get size(): number {
    return this.#pending.length
  }

  add(order: Order): void {
    try {
      const job = new PythonJob(this.#config, order.calls, this.#expectedBytes, this.#environment)
      const number = ++this.#lastNumber
      this.#pending.push({ number, order, job, sent: false })
      this.#process.queue(['execute', number, job.lease, job.requests])
    } catch (error) {
      const { code, message } = toFailure(error)
      const outcomes = order.calls.map(() => ({
        code,
        message: `the inputs of model '${this.#config.name}': ${message}`,
      }))
      queueMicrotask(() => this.#ended || order.onReport({ slot: order.slot, steps: [NO_COMPUTE], outcomes }))
    }
  }

  flush(): void {
    if (this.#process.isListening) for (const pending of this.#pending) pending.sent = true
    this.#process.flush()
  }

  takeBack(slot: number): number | undefined {
    const at = this.#pending.findIndex(({ order }) => order.slot === slot)
    // Each result is sent before the next job starts, so those that a dead process was running are the first.
    if (this.#ended) return at < this.#concurrency && this.#pending[at]?.sent ? 1 : 0
    if (at !== -1) this.#process.queue(['recall', this.#pending[at]!.number])
    this.flush()
    return undefined
  }

  cancel(slot: number, call: number): void {
    const pending = this.#pending.find(({ order }) => order.slot === slot)
    if (pending) this.#process.queue(['cancel', pending.number, call])
    this.flush()
  }

  /** Throws if the message makes no sense. */
  receive(message: JobMessage): void {
    switch (message[0]) {
      case 'result':
        return this.#onResult(this.#find(message[1]), message[2], message[3])
      case 'skipped': {
        const order = this.#remove(this.#find(message[1]))
        return order.onReport({ slot: order.slot, steps: [], outcomes: [] })
      }
      case 'grow':
        return this.#onGrow(message[1], this.#find(message[2]).job, message[3])
      case 'infer':
        return this.#onInfer(message)
      case 'read':
        return this.#calls.read(message[1])
      default:
        throw new Error(`it is of an unknown kind, ${String((message as unknown[])[0])}`)
    }
  }

  /** For when the process has ended. `announce` tells the pool, which asks here what had started. */
  end(announce: () => void): void {
    this.#ended = true
    for (const { job } of this.#pending) job.end()
    announce()
    this.#pending.length = 0
    this.#calls.end()
  }

  #find(number: number): Pending {
    const pending = this.#pending.find((pending) => pending.number === number)
    if (!pending) throw new Error(`there is no job ${number}`)
    return pending
  }

  #onResult(
    pending: Pending,
    [inputUs, inferUs, outputUs]: readonly [number, number, number],
    answers: readonly (WireResponse | WireFailure)[],
  ): void {
    const { job, order } = pending
    if (answers.length !== order.calls.length) throw new Error('it has no outcome for each request')
    if (!Number.isFinite(inputUs + inferUs + outputUs)) throw new Error('its times are not numbers')
    const outcomes: Outcome[] = []
    try {
      for (const [at, answer] of answers.entries()) {
        if ('code' in answer) outcomes.push(fromWireFailure(answer))
        else
          outcomes.push(
            orderOutputs(this.#config, order.calls[at]!.outputs, job.adopt(answer.outputs), this.#environment.log),
          )
      }
    } catch (error) {
      for (const outcome of outcomes) if (!isFailure(outcome)) releaseAll(outcome)
      throw error
    }
    this.#expectedBytes = job.usedBytes
    const parameters = answers.map((answer) => (answer as WireResponse).parameters as Parameters | undefined)
    this.#remove(pending).onReport({ slot: order.slot, steps: [{ inputUs, inferUs, outputUs }], outcomes, parameters })
  }

  #remove(pending: Pending): Order {
    this.#pending.splice(this.#pending.indexOf(pending), 1)
    pending.job.end()
    return pending.order
  }

  #onGrow(call: number, job: PythonJob, byteLength: number): void {
    try {
      job.grow(byteLength)
      this.#process.queue(['lease', call, job.lease])
    } catch (error) {
      if (!(error instanceof ConsortError)) throw error
      this.#process.queue(['lease', call, toFailure(error)])
    }
    this.flush()
  }

  #onInfer([, call, number, model, version, request]: Extract<JobMessage, { 0: 'infer' }>): void {
    const { job, order } = this.#find(number)
    const [options, outputs] = [optionsOf(request), request.outputs.map(String)]
    const inputs = job.adopt(request.inputs)
    const asked = { model: String(model), version, options, inputs, outputs, isUnowned: request.unowned === true }
    const execution = order.onCall(order.slot)
    if (execution) return this.#calls.make(call, execution, asked, (outcome) => this.#answer(call, outcome))
    releaseAll(inputs)
    this.#answer(call, DURING_WARMUP)
  }

  #answer(call: number, outcome: ScriptResponse | Failure): TensorRef[] {
    const shared: TensorRef[] = []
    try {
      if (isFailure(outcome)) throw new ConsortError(outcome.code, outcome.message)
      for (const output of outcome.outputs) shared.push(inRegion(output, this.#environment))
      const outputs = outcome.outputs.map(({ name }, at) => toWireTensor(name, shared[at]!))
      this.#process.queue(['answer', call, { outputs, parameters: outcome.parameters }])
    } catch (error) {
      releaseAll(shared.splice(0))
      this.#process.queue(['answer', call, toFailure(error)])
    }
    if (!isFailure(outcome)) releaseAll(outcome.outputs)
    this.flush()
    return shared
  }
}
