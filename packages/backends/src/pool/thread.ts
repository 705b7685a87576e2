import { MessageChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads'
import { messageOf, type Arena, type Logger } from '@consort/tensor'
import { Piscina } from 'piscina'
import { readReport, type Flat } from './codec.ts'
import { JOB_SLOTS, type Control, type LogMessage, type Report } from './messages.ts'

export interface ThreadKind {
  readonly backend: string
  readonly entry: URL
  /**
   * A thread for users' code keeps its event loop turning, and may be ended at any moment. The other kind sleeps in
   * `Atomics.wait`, which wakes sooner, and ending it in the middle of a native call would abort the process.
   */
  readonly runsUserCode: boolean
}

export interface ThreadListener {
  onReport(report: Report): void
  /** Comes once, after the last report. */
  onExit(cause: string): void
}

/** One life of a Piscina thread. It is a pool of one, because Piscina cannot send a task to a chosen thread. */
export class Thread {
  readonly id: number
  readonly claims = new Int32Array(new SharedArrayBuffer(JOB_SLOTS * Int32Array.BYTES_PER_ELEMENT))
  readonly attached: Promise<void>
  readonly #kind: ThreadKind
  readonly #pool: Piscina
  readonly #port: MessagePort
  readonly #listener: ThreadListener
  readonly #log: Logger
  readonly #exited: Promise<void>
  /** The thread takes tasks in order, so once the last has ended all have. */
  #lastTask: Promise<unknown> | undefined
  #cause: string | undefined

  constructor(kind: ThreadKind, arena: Arena, log: Logger, listener: ThreadListener) {
    this.#kind = kind
    this.#listener = listener
    this.#log = log
    this.#pool = new Piscina({
      filename: kind.entry.href,
      // With no minimum, Piscina does not replace a dead thread with one that has no models loaded.
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: Infinity,
      // Work waits in the scheduler's queues. Piscina's holds only control calls, while the thread starts.
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      atomics: kind.runsUserCode ? 'disabled' : 'sync',
      recordTiming: false,
      execArgv: [],
    })
    // The thread's own events, below, tell of every failure.
    this.#pool.on('error', () => {})

    const { port1, port2 } = new MessageChannel()
    this.#port = port1.on('message', (message: Flat | LogMessage) => this.#receive(message))
    port1.unref()
    const owner = arena.addOwner()
    const attachment = { arena: arena.memory, owner, claims: this.claims, port: port2 }
    this.attached = this.call('attach', attachment, [port2])

    const thread = this.#pool.threads[0]!
    this.id = thread.threadId
    thread.once('error', (error) => (this.#cause ??= `it threw: ${messageOf(error)}`))
    this.#exited = new Promise((resolve) => {
      thread.once('exit', (code) => {
        this.#cause ??= `it exited with code ${code}`
        this.receivePending()
        this.#port.close()
        arena.removeOwner(owner)
        listener.onExit(this.#cause)
        resolve(this.#pool.destroy())
      })
    })
  }

  async call<Name extends keyof Control>(
    name: Name,
    argument: Parameters<Control[Name]>[0],
    transferList: MessagePort[] = [],
  ): Promise<Awaited<ReturnType<Control[Name]>>> {
    if (this.#cause) throw new Error(`its worker has ended: ${this.#cause}`)
    return this.#track(this.#pool.run(argument, { name, transferList: transferList as never }))
  }

  send(jobs: Flat): void {
    if (!this.#cause) void this.#track(this.#pool.run(jobs))
  }

  /** Handles the reports that have been sent, without waiting for the event loop. */
  receivePending(): void {
    for (let next; (next = receiveMessageOnPort(this.#port));) this.#receive(next.message as Flat | LogMessage)
  }

  async stop(): Promise<void> {
    this.#cause ??= 'it was stopped'
    if (!this.#kind.runsUserCode) await this.#lastTask
    await this.#pool.destroy()
    await this.#exited
  }

  /** Only Piscina's tasks keep the process alive, so their reports are read before each is let go. */
  #track<T>(task: Promise<T>): Promise<T> {
    const settled = (): void => this.receivePending()
    this.#lastTask = task.then(settled, settled)
    return task
  }

  #receive(message: Flat | LogMessage): void {
    if (Array.isArray(message)) this.#listener.onReport(readReport(message))
    else this.#log[message.level](message.fields, message.message)
  }
}
