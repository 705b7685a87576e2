import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import { isFailure, NO_COMPUTE, type Outcome } from '@consort/scheduler'
import { ConsortError, releaseAll, toFailure } from '@consort/tensor'
import { removeFrom } from '../pool/line.ts'
import { deathOf, type Environment } from '../pool/runner.ts'
import { PythonCalls } from './calls.ts'
import { Collector } from './collector.ts'
import { PythonJob } from './job.ts'
import type { Order } from './order.ts'
import { orderOutputs } from './outputs.ts'
import type { PythonProcess } from './process.ts'
import { writeExecute, type FromPython, type ToPython, type WireFailure, type WireResponse } from './protocol.ts'
import { RequestText } from './request-text.ts'
import { Creditor, PythonStream } from './stream.ts'
import { fromWireFailure } from './wire.ts'

export type JobMessage = Exclude<FromPython, { 0: 'done' | 'failed' | 'log' | 'metric' | 'metrics' }>
type Message<Kind> = Extract<JobMessage, { 0: Kind }>

interface Live {
  readonly number: number
  readonly order: Order
  readonly job: PythonJob
  /** By request. Those that have ended stay, so that none is opened twice. */
  streams: (PythonStream | undefined)[] | undefined
  reported: boolean
}

/** The jobs that one Python process has been given, and its messages about them. */
export class PythonJobs {
  readonly #process: PythonProcess
  readonly #config: ModelConfig
  readonly #text: RequestText
  readonly #concurrency: number
  readonly #environment: Environment
  readonly #calls: PythonCalls
  readonly #creditor: Creditor
  readonly #collector: Collector
  /** Those that have not been reported, in the order in which they start. */
  readonly #pending: Live[] = []
  /** Those that have been reported and have a stream open, by number. */
  readonly #lingering = new Map<number, Live>()
  #lastNumber = 0
  #lastSent = 0
  #expectedBytes = 0
  #ended = false

  constructor(process: PythonProcess, config: ModelConfig, concurrency: number, environment: Environment) {
    this.#process = process
    this.#config = config
    this.#text = new RequestText(config)
    this.#concurrency = concurrency
    this.#environment = environment
    this.#calls = new PythonCalls(environment, this.#send)
    this.#creditor = new Creditor(this.#send)
    this.#collector = new Collector(process, this.#pending, (result) => this.#onResult(result))
  }

  get size(): number {
    return this.#pending.length + this.#lingering.size
  }

  add(order: Order): void {
    try {
      const job = new PythonJob(this.#config, this.#text, order.work, this.#expectedBytes, this.#environment)
      const live = { number: ++this.#lastNumber, order, job, streams: undefined, reported: false }
      this.#pending.push(live)
      this.#process.queueLine(writeExecute(live.number, job.lease, job.requests))
    } catch (error) {
      const { code, message } = toFailure(error)
      const outcomes = order.work.calls.map(() => ({
        code,
        message: `the inputs of model '${this.#config.name}': ${message}`,
      }))
      queueMicrotask(() => this.#ended || order.onReport({ slot: order.slot, steps: [NO_COMPUTE], outcomes }))
    }
  }

  flush(): void {
    if (this.#process.isListening) this.#lastSent = this.#lastNumber
    this.#process.flush()
    if (this.#concurrency === 1) this.#collector.watch()
  }

  takeBack(slot: number): number | undefined {
    const at = this.#pending.findIndex(({ order }) => order.slot === slot)
    // Each result is sent or shelved before the next job starts, so those that a dead process was running are the first.
    if (this.#ended) return at !== -1 && at < this.#concurrency && this.#pending[at]!.number <= this.#lastSent ? 1 : 0
    if (at !== -1) this.#send(['recall', this.#pending[at]!.number])
    return undefined
  }

  cancel(slot: number, call: number): void {
    const pending = this.#pending.find(({ order }) => order.slot === slot)
    if (pending) this.#send(['cancel', pending.number, call])
  }

  /** Throws if the message makes no sense. */
  receive(message: JobMessage): void {
    switch (message[0]) {
      case 'result':
        return this.#collector.hear(message)
      case 'send':
      case 'end':
        return this.#onStream(message)
      case 'skipped': {
        const order = this.#remove(this.#find(message[1]))
        return order.onReport({ slot: order.slot, steps: [], outcomes: [] })
      }
      case 'grow':
        return this.#onGrow(message[1], this.#find(message[2]).job, message[3])
      case 'infer': {
        const { job, order } = this.#find(message[2])
        return this.#calls.infer(message, job, order.execution)
      }
      case 'read':
        return this.#calls.read(message[1])
      case 'abort':
        return this.#calls.cancel(message[1])
      case 'echo':
        return this.#send(message)
      default:
        throw new Error(`it is of an unknown kind, ${String((message as readonly unknown[])[0])}`)
    }
  }

  /** For when the process has ended. `announce` tells the pool, which asks here what had started. */
  end(cause: string, announce: () => void): void {
    this.#collector.collect()
    this.#ended = true
    const lost = [...this.#lingering.values(), ...this.#pending]
    this.#lingering.clear()
    for (const { job } of lost) job.end()
    announce()
    this.#pending.length = 0
    for (const stream of lost.flatMap(({ streams }) => streams ?? [])) {
      if (stream?.isOpen) stream.end(deathOf(this.#config, cause))
    }
    this.#calls.end()
  }

  readonly #send = (message: ToPython): void => {
    this.#process.queue(message)
    this.flush()
  }

  #find(number: number): Live {
    for (const live of this.#pending) if (live.number === number) return live
    const live = this.#lingering.get(number)
    if (!live) throw new Error(`there is no job ${number}`)
    return live
  }

  #onResult({ 1: number, 2: times, 3: answers }: Message<'result'>): void {
    const { 0: inputUs, 1: inferUs, 2: outputUs } = times
    const live = this.#find(number)
    if (answers.length !== live.order.work.calls.length) throw new Error('it has no outcome for each request')
    const outcomes: (Outcome | undefined)[] = []
    try {
      for (let at = 0; at < answers.length; at++) {
        const answer = answers[at]
        if (answer && live.streams?.[at]) throw new Error(`request ${at} is answered twice`)
        if (!answer) this.#streamOf(live, at)
        outcomes.push(answer ? this.#outcomeOf(live, at, answer) : undefined)
      }
    } catch (error) {
      for (const outcome of outcomes) if (outcome && !isFailure(outcome)) releaseAll(outcome)
      throw error
    }
    const parameters = answers.map(parametersOf)
    const order = this.#remove(live)
    order.onReport({ slot: order.slot, steps: [{ inputUs, inferUs, outputUs }], outcomes, parameters })
  }

  #onStream(message: Message<'send' | 'end'>): void {
    const live = this.#find(message[1])
    const stream = this.#streamOf(live, message[2])
    if (!stream.isOpen) throw new Error(`request ${message[2]} has ended`)
    if (message[0] === 'end') stream.end(message[3] ? fromWireFailure(message[3]) : undefined)
    else stream.send(this.#outcomeOf(live, message[2], message[3]), message[4] === true, parametersOf(message[3]))
    if (!stream.isOpen && live.reported && this.#endIfIdle(live)) this.#environment.budget.recheck()
  }

  #streamOf(live: Live, at: number): PythonStream {
    const { number, order, reported } = live
    const { work } = order
    const streams = (live.streams ??= [])
    if (!streams[at] && (reported || !work.calls[at])) throw new Error(`job ${number} has no stream ${at}`)
    return (streams[at] ??= new PythonStream(number, at, work, this.#creditor))
  }

  #outcomeOf({ job, order }: Live, at: number, answer: WireResponse | WireFailure): Outcome {
    if ('code' in answer) return fromWireFailure(answer)
    return orderOutputs(this.#config, order.work.calls[at]!.outputs, job.adopt(answer.outputs), this.#environment.log)
  }

  #remove(live: Live): Order {
    if (live.reported) throw new Error(`job ${live.number} has been reported`)
    live.reported = true
    removeFrom(this.#pending, live)
    if (!this.#endIfIdle(live)) {
      this.#lingering.set(live.number, live)
      live.job.releaseInputs()
    }
    return live.order
  }

  #endIfIdle({ number, job, streams }: Live): boolean {
    if (streams?.some((stream) => stream?.isOpen)) return false
    if (streams) this.#lingering.delete(number)
    this.#expectedBytes = job.expectedBytes
    job.end()
    return true
  }

  #onGrow(call: number, job: PythonJob, byteLength: number): void {
    try {
      job.grow(byteLength)
      this.#send(['lease', call, job.lease])
    } catch (error) {
      if (!(error instanceof ConsortError)) throw error
      this.#send(['lease', call, toFailure(error)])
    }
  }
}

function parametersOf(answer: WireResponse | WireFailure | null): Parameters | undefined {
  return (answer as WireResponse | null)?.parameters as Parameters | undefined
}
