import { setTimeout as sleep } from 'node:timers/promises'
import type { ConfigJson } from '@consort/protocol'
import { NO_OPTIONS, stringifyJson } from '@consort/protocol'
import type { Execution } from '@consort/scheduler'
import { releaseAll, type Failure, type Logger, type LogLevel } from '@consort/tensor'
import type { PlacedInstance } from '../devices/placement.ts'
import type { Environment, Opened, Runner, RunnerKind, RunnerListener, Start, Warmup } from '../pool/runner.ts'
import { PythonControl } from './control.ts'
import type { Interpreter } from './environment.ts'
import { PythonJobs } from './jobs.ts'
import { MetricHolder } from './metric-holder.ts'
import { warmupOrder } from './order.ts'
import { PythonProcess } from './process.ts'
import type * as Wire from './protocol.ts'

const READY_TIMEOUT_MS = 5000
/** After `finalize`, for its exit handlers and its threads. */
const EXIT_TIMEOUT_MS = 2000
const LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error']

export interface PythonSource {
  readonly name: string
  readonly version: number
  readonly path: string
  readonly directory: string
  readonly instance: PlacedInstance
  /** For `auto_complete_config`; undefined if that is off. */
  readonly draft: ConfigJson | undefined
}

/** `script` starts the Python side. */
export function pythonKind(interpreter: Interpreter, script: string): RunnerKind {
  return {
    backend: 'python',
    chains: false,
    takesBackAtOnce: false,
    wakeUs: 150,
    spawn: (environment, listener) => new PythonRunner(interpreter, script, environment, listener),
  }
}

/** One life of a Python process, which holds one instance of one model. */
class PythonRunner implements Runner {
  readonly #process: PythonProcess
  readonly #environment: Environment
  readonly #listener: RunnerListener
  readonly #tasks = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  readonly #metrics: MetricHolder
  readonly #control: PythonControl
  #lastTask = 0
  #source: PythonSource | undefined
  #jobs: PythonJobs | undefined
  #hasIsReady = false
  #asking: Promise<boolean> | undefined
  #cause: string | undefined

  constructor(interpreter: Interpreter, script: string, environment: Environment, listener: RunnerListener) {
    this.#environment = environment
    this.#listener = listener
    this.#metrics = new MetricHolder(environment.customMetrics)
    this.#control = new PythonControl(environment, (message) => this.#tell(message))
    this.#process = new PythonProcess(interpreter, script, environment.region.file, {
      onMessage: (message) => this.#receive(message),
      onOutput: (level, line) => this.#log(level, line),
      onExit: (cause) => this.#onExit(cause),
    })
  }

  get id(): number {
    return this.#process.pid
  }

  async open(_model: number, source: PythonSource): Promise<Opened> {
    const { path, directory, draft } = (this.#source = source)
    const opened = (await this.#ask((task) => [
      'open',
      task,
      { path, model_directory: directory, config: draft ?? null },
    ])) as Wire.Opened
    this.#hasIsReady = opened.has_is_ready
    return { amended: opened.config ?? undefined, isBlocking: !opened.is_async }
  }

  async start(_model: number, { config, warmups, concurrency }: Start): Promise<void> {
    const { name, version, directory, instance } = this.#source!
    const args = {
      model_config: stringifyJson(config.json),
      model_name: name,
      model_version: String(version),
      model_repository: directory,
      model_instance_name: instance.name,
      model_instance_kind: instance.kind,
      model_instance_device_id: String(instance.device.kind === 'gpu' ? instance.device.id : 0),
    }
    const mappable = [this.#environment.region.pinnedBytes, this.#process.shelf.byteLength] as const
    await this.#ask((task) => ['initialize', task, args, concurrency, config.decoupled, ...mappable])
    this.#jobs = new PythonJobs(this.#process, config, concurrency, this.#environment)
    const outputs = [...config.outputs.keys()]
    for (const warmup of warmups) {
      for (let round = 0; round < warmup.count; round++) await this.#warmUp(warmup, outputs)
    }
  }

  isReady(): boolean | Promise<boolean> {
    if (!this.#hasIsReady) return true
    // One question at a time, so that a model that hangs does not collect them.
    this.#asking ??= this.#ask((task) => ['ready', task])
      .then(
        (answer) => answer === true,
        () => false,
      )
      .finally(() => (this.#asking = undefined))
    return within(READY_TIMEOUT_MS, this.#asking).then(Boolean)
  }

  async close(): Promise<void> {
    if (!this.#jobs) return
    await this.#ask((task) => ['finalize', task])
    await within(EXIT_TIMEOUT_MS, this.#process.exited)
  }

  add(slot: number, execution: Execution): void {
    this.#jobs!.add({ slot, work: execution, execution, onReport: this.#listener.onReport })
    this.#keepAlive()
  }

  flush(): void {
    this.#jobs!.flush()
  }

  takeBack(slot: number): number | undefined {
    return this.#jobs!.takeBack(slot)
  }

  cancel(slot: number, call: number): void {
    this.#jobs!.cancel(slot, call)
  }

  /** A socket cannot be read ahead of the event loop. */
  receivePending(): void {}

  stop(cause: string): Promise<void> {
    this.#process.kill(cause)
    return this.#process.exited
  }

  async #warmUp({ name, batchSize, inputs }: Warmup, outputs: readonly number[]): Promise<void> {
    const tensors = inputs.map((input) => input && { ...input, block: this.#environment.region.write(input.bytes) })
    const calls = Array.from({ length: batchSize }, () => ({ inputs: tensors, outputs, options: NO_OPTIONS }))
    const failure = (await this.#wait((task) => {
      this.#jobs!.add(warmupOrder(calls, (failure) => this.#take(task).resolve(failure)))
      this.#jobs!.flush()
    }).finally(() => releaseAll(tensors))) as Failure | undefined
    if (failure) throw new Error(`failed to run warmup sample '${name}': ${failure.message}`)
  }

  #ask(message: (task: number) => Wire.ToPython): Promise<unknown> {
    return this.#wait((task) => this.#tell(message(task)))
  }

  #tell(message: Wire.ToPython): void {
    this.#process.queue(message)
    if (this.#jobs) this.#jobs.flush()
    else this.#process.flush()
  }

  #wait(begin: (task: number) => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#cause) throw new Error(`its process ended: ${this.#cause}`)
      this.#tasks.set(++this.#lastTask, { resolve, reject })
      this.#keepAlive()
      begin(this.#lastTask)
    })
  }

  #take(task: number): { resolve(value: unknown): void; reject(error: Error): void } {
    const waiter = this.#tasks.get(task)
    if (!waiter) throw new Error(`there is no task ${task}`)
    this.#tasks.delete(task)
    return waiter
  }

  #receive(message: Wire.FromPython): void {
    if (message[0] === 'result') this.#jobs!.receive(message)
    else if (message[0] === 'done') this.#take(message[1]).resolve(message[2])
    else if (message[0] === 'failed') this.#take(message[1]).reject(new Error(message[2]))
    else if (message[0] === 'log') this.#log(LEVELS.includes(message[1]) ? message[1] : 'info', String(message[2]))
    else if (message[0] === 'metric') this.#tell(['measure', message[1], this.#metrics.answer(message[2])])
    else if (message[0] === 'metrics') this.#metrics.update(message[1], message[2])
    else if (message[0] === 'control' || message[0] === 'file')
      this.#control.receive(message, { model: this.#source!.name, isLoading: !this.#jobs })
    else this.#jobs!.receive(message)
    this.#keepAlive()
  }

  #keepAlive(): void {
    this.#process.keepAlive(this.#tasks.size > 0 || Boolean(this.#jobs?.size))
  }

  #log(level: keyof Logger, message: string): void {
    this.#environment.log[level]({ model: this.#source?.name, instance: this.#source?.instance.name }, message)
  }

  #onExit(cause: string): void {
    this.#cause = cause
    this.#metrics.releaseAll()
    const announce = (): void => this.#listener.onExit(cause)
    if (this.#jobs) this.#jobs.end(cause, announce)
    else announce()
    for (const task of [...this.#tasks.keys()]) this.#take(task).reject(new Error(`its process ended: ${cause}`))
  }
}

/** What `task` gives, or undefined if that takes over `ms`. */
async function within<T>(ms: number, task: Promise<T>): Promise<T | undefined> {
  const done = new AbortController()
  try {
    return await Promise.race([task, sleep(ms, undefined, { signal: done.signal })])
  } finally {
    done.abort()
  }
}
