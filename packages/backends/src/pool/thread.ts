import { MessageChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads'
import { isFailure, type Execution } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import { Piscina } from 'piscina'
import { isItem, readItem, readReport, type Flat } from './codec.ts'
import type { Attachment, Control, FromThread, ThreadCall, ToThread } from './messages.ts'
import type { Environment, JobStep, Opened, Runner, RunnerKind, RunnerListener, Start } from './runner.ts'
import { ScriptCalls } from './script-calls.ts'
import { Shortcut } from './shortcut.ts'
import { ThreadJobs } from './thread-jobs.ts'

/**
 * A thread for users' code keeps its event loop turning, and may be ended at any moment. The other kind sleeps in
 * `Atomics.wait`, which wakes sooner, and ending it in the middle of a native call would abort the process.
 */
export function threadKind(backend: string, entry: URL, runsUserCode: boolean): RunnerKind {
  return {
    backend,
    chains: !runsUserCode,
    takesBackAtOnce: true,
    wakeUs: 150,
    spawn: (environment, listener) => new Thread(entry, runsUserCode, environment, listener),
  }
}

/** One life of a Piscina thread. It is a pool of one, because Piscina cannot send a task to a chosen thread. */
class Thread implements Runner {
  readonly id: number
  readonly #runsUserCode: boolean
  readonly #environment: Environment
  readonly #listener: RunnerListener
  readonly #pool: Piscina
  readonly #port: MessagePort
  readonly #jobs: ThreadJobs
  readonly #calls: ScriptCalls
  readonly #shortcut: Shortcut | undefined
  readonly #attached: Promise<void>
  readonly #exited: Promise<void>
  /** An ONNX thread takes tasks in order, so once the last has ended all have. */
  #lastTask: Promise<unknown> | undefined
  /** Whether that task is one of jobs, and has not ended. */
  #isLingering = false
  #unsent: Flat = []
  #cause: string | undefined

  constructor(entry: URL, runsUserCode: boolean, environment: Environment, listener: RunnerListener) {
    this.#runsUserCode = runsUserCode
    this.#environment = environment
    this.#listener = listener
    this.#jobs = new ThreadJobs(environment, runsUserCode, this.#post)
    this.#calls = new ScriptCalls(environment)
    this.#pool = new Piscina({
      filename: entry.href,
      // With no minimum, Piscina does not replace a dead thread with one that has no models loaded.
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: Infinity,
      // Work waits in the scheduler's queues. Piscina's holds only control calls, while the thread starts.
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      atomics: runsUserCode ? 'disabled' : 'sync',
      recordTiming: false,
      execArgv: [],
    })
    // The thread's own events, below, tell of every failure.
    this.#pool.on('error', () => {})

    const { arena } = environment
    const { port1, port2 } = new MessageChannel()
    this.#port = port1.on('message', (message: FromThread) => this.#receive(message))
    port1.unref()
    const owner = arena.addOwner()
    const { claims } = this.#jobs
    this.#shortcut = runsUserCode ? undefined : new Shortcut((report) => this.#onFlat(report))
    const attachment: Attachment = { arena: arena.memory, owner, claims, port: port2, shortcut: this.#shortcut?.memory }
    this.#attached = this.#track(this.#pool.run(attachment, { name: 'attach', transferList: [port2] as never }))
    // It may be stopped before anything is opened on it.
    this.#attached.catch(() => {})

    const thread = this.#pool.threads[0]!
    this.id = thread.threadId
    thread.once('error', (error) => (this.#cause ??= `it threw: ${messageOf(error)}`))
    this.#exited = new Promise((resolve) => {
      thread.once('exit', (code) => {
        this.#cause ??= `it exited with code ${code}`
        this.receivePending()
        this.#port.close()
        this.#shortcut?.close()
        arena.removeOwner(owner)
        listener.onExit(this.#cause)
        this.#calls.end()
        resolve(this.#pool.destroy())
      })
    })
  }

  async open(model: number, source: unknown): Promise<Opened> {
    await this.#attached
    return { file: await this.#control('open', { model, source }) }
  }

  start(model: number, start: Start): Promise<void> {
    return this.#control('start', { model, ...start })
  }

  isReady(): boolean {
    return true
  }

  close(model: number): Promise<void> {
    return this.#control('close', { model })
  }

  add(slot: number, execution: Execution, steps: readonly JobStep[]): void {
    this.#jobs.add(this.#unsent, slot, execution, steps)
  }

  flush(): void {
    const bundle = this.#unsent
    this.#unsent = []
    if (this.#cause) return
    // Even the bundle that wakes the thread goes through the ring, or those after it would overtake it.
    if (!this.#shortcut?.jobs.push(bundle)) this.#run(bundle)
    else if (!this.#isLingering) this.#run([])
  }

  takeBack(slot: number): number {
    return this.#jobs.takeBack(slot)
  }

  cancel(slot: number, call: number): void {
    this.#jobs.cancel(slot, call)
  }

  receivePending(): void {
    this.#shortcut?.receivePending()
    for (let next; (next = receiveMessageOnPort(this.#port));) this.#receive(next.message as FromThread)
  }

  async stop(cause: string): Promise<void> {
    this.#cause ??= cause
    this.#shortcut?.announceTask()
    if (!this.#runsUserCode) await this.#lastTask
    await this.#pool.destroy()
    await this.#exited
  }

  async #control<Name extends keyof Control>(
    name: Name,
    argument: Parameters<Control[Name]>[0],
  ): Promise<Awaited<ReturnType<Control[Name]>>> {
    if (this.#cause) throw new Error(`its worker has ended: ${this.#cause}`)
    this.#shortcut?.announceTask()
    return this.#track(this.#pool.run(argument, { name }))
  }

  #run(bundle: Flat): void {
    this.#shortcut?.announceTask()
    void this.#track(this.#pool.run(bundle))
    this.#isLingering = this.#shortcut !== undefined
  }

  /** Only Piscina's tasks keep the process alive, so their reports are read before each is let go. */
  #track<T>(task: Promise<T>): Promise<T> {
    const settled = (): void => {
      if (this.#lastTask === tracked && this.#isLingering) {
        this.#isLingering = false
        // A bundle may have been put in the ring just as the thread gave up on it.
        if (!this.#shortcut!.jobs.isEmpty && !this.#cause) this.#run([])
      }
      this.receivePending()
    }
    const tracked: Promise<void> = (this.#lastTask = task.then(settled, settled))
    this.#isLingering = false
    return task
  }

  #receive(message: FromThread): void {
    if (Array.isArray(message)) this.#onFlat(message)
    else if (message.kind === 'log') this.#environment.log[message.level](message.fields, message.message)
    else if (message.kind === 'call') this.#onCall(message)
    else if (message.kind === 'read') this.#calls.read(message.call)
    else this.#calls.cancel(message.call)
  }

  #onFlat(flat: Flat): void {
    if (isItem(flat)) this.#jobs.receive(readItem(flat))
    else this.#listener.onReport(this.#jobs.end(readReport(flat)))
  }

  readonly #post = (message: ToThread): void => this.#port.postMessage(message)

  #onCall({ call, slot, request }: ThreadCall): void {
    const inputs = request.inputs.map(({ block, ...input }) => {
      return { ...input, block: this.#environment.arena.adopt(block.offset, block.byteLength) }
    })
    this.#calls.make(call, this.#listener.onCall(slot), { ...request, inputs }, (outcome) => {
      const sent = isFailure(outcome) ? [] : outcome.outputs
      const outputs = sent.map(({ block: { store, offset, byteLength }, ...output }) => {
        return { ...output, block: { store: { file: store.file }, offset, byteLength } }
      })
      this.#post({ kind: 'answer', call, outcome: isFailure(outcome) ? outcome : { ...outcome, outputs } })
      return sent
    })
  }
}
