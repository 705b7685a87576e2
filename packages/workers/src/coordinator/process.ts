/*
 * A worker's process, and what it is started with:
 *
 *   fd 0     closes when the server is gone
 *   fd 1, 2  go to the log, line by line
 *   fd 3     a socket: the worker's, or in a Node host the main thread's
 *   fd 4     the arena's file
 *   fd 5     in a Node host, a socket that brings the socket of each new thread
 */
import { ChildProcess, spawn } from 'node:child_process'
import { closeSync } from 'node:fs'
import type { Socket } from 'node:net'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { messageOf, type LogLevel } from '@consort/tensor'
import { Channel, dispatch } from '../protocol/channel.ts'
import type { CoordinatorOperations, HostOperations } from '../protocol/operations.ts'
import { sendDescriptor, socketPair } from '../system.ts'
import { Connection, type ConnectionOwner } from './connection.ts'
import type { ProcessLink, Program, Services } from './contracts.ts'
import type { Environment } from './environment.ts'
import { LineRate, linesOf } from './lines.ts'

const LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error']
const MAX_OUTPUT_LINE_CHARACTERS = 16 * 2 ** 10
const KEPT_OUTPUT_LINES = 10
const KEPT_OUTPUT_CHARACTERS = 2000
/** These follow the reason for a crash, and would push it out: Node's native frames, Python's modules, and the host's own frames. */
const CRASH_DETAIL =
  /^ ?\d+: 0x[\da-f]+ |^Extension modules: |^Thread 0x|^ {2}File ".*(\/consort_host\/.*|\/threading\.py|<frozen runpy>)", line \d+ in /
/** A child of the model may keep its pipes open for ever, so their end is awaited only while lines come, and not long. */
const DRAIN_MS = { quiet: 250, longest: 2000 }
/** What a dead process has left in its pipes is read at full speed, since its requests wait for the last lines. */
const DRAIN_LINES_PER_TURN = 1000
/** For exit handlers after a model has been closed, or for a process that has closed a socket to say how it dies. */
const EXIT_MS = 2000
/** A process that exits with this status cannot run here at all, and has printed what to do. */
const UNFIT_STATUS = 78

export class WorkerProcess implements ProcessLink, ConnectionOwner {
  readonly usesLeases: boolean
  readonly hostedGpu: number | undefined
  readonly handlers: object
  readonly control: Channel<HostOperations> | undefined
  hasEnded = false
  readonly #environment: Environment
  readonly #child: ChildProcess
  readonly #services: Services | undefined
  readonly #exited: Promise<void>
  readonly #connections = new Set<Connection>()
  readonly #lastOutput: string[] = []
  /** Our ends of its fd 3 and fd 5, where no channel has them. */
  readonly #sockets: number[] = []
  /** The pipes and sockets that may still have something to read. */
  readonly #undrained = new Set<object>()
  /** Set once the process has exited. */
  #drain: { readonly quietTimer: NodeJS.Timeout; finish(): void } | undefined
  #cause: string | undefined

  constructor(program: Program, environment: Environment, onExit: (cause: string) => void) {
    const log = (level: LogLevel, message: string): void => {
      this.#drain?.quietTimer.refresh()
      environment.log[level](program.logFields, message)
    }
    this.#environment = environment
    this.#services = program.services?.()
    this.usesLeases = !program.isNodeHost
    this.hostedGpu = program.gpu
    this.handlers = {
      ...this.#services?.handlers,
      log: ({ level, message }) => log(LEVELS.includes(level) ? level : 'info', String(message)),
      ping() {},
      fatal: ({ cause }) => void this.kill(String(cause)),
    } satisfies Omit<CoordinatorOperations, 'lease'>

    const child = (this.#child = this.#spawn(program))
    ;(child.stdin as Socket | undefined)?.unref().on('error', () => {})
    void this.#relay(child.stdout as Socket | undefined, (line) => log('info', line))
    void this.#relay(child.stderr as Socket | undefined, (line) => log('warn', line))
    if (program.isNodeHost && this.#sockets.length > 0) {
      this.control = new Channel(this.#sockets.shift()!, 'coordinator', {
        onFrame: ({ kind }) => this.reject(`it is of an unknown kind, ${kind}`),
        onRequest: (operation, args) => dispatch(this.handlers, operation, args),
        onError: (error) => this.reject(error),
        onClose: () => this.#onSocketClosed(this),
      })
      this.#undrained.add(this)
    }
    this.#exited = this.#ending().then((cause) => this.#end(cause, onExit))
    child.unref()
  }

  get pid(): number {
    return this.#child.pid ?? 0
  }

  /** Throws if the server has no descriptor left. */
  addWorker(modules: readonly string[]): Connection {
    if (this.hasEnded || this.#sockets.length === 0) throw new Error(`its process ended: ${this.#cause}`)
    const [ours, theirs] = this.control ? socketPair() : [this.#sockets.shift()!]
    const connection = new Connection(ours, modules, this.#environment, this)
    this.#connections.add(connection)
    this.#undrained.add(connection)
    if (theirs === undefined) return connection
    try {
      sendDescriptor(this.#sockets[0]!, theirs)
      this.control!.notify('addThread', {
        owner: connection.owner,
        budgetBytes: this.#environment.file.arena.capacityBytes,
      })
    } catch {
      // The host is dying. The worker's socket closes with `theirs`, and so ends it if it is not.
    }
    closeSync(theirs)
    return connection
  }

  kill(cause: string): Promise<void> {
    this.#cause ??= cause
    this.#child.ref()
    // With no pid, the signal would go to our own process group.
    if (this.pid) this.#child.kill('SIGKILL')
    return this.#exited
  }

  stop(): Promise<void> {
    this.#cause ??= 'it was stopped'
    return this.control ? this.kill(this.#cause) : this.#killLater()
  }

  reject(error: unknown): void {
    void this.kill(`it sent a bad message: ${messageOf(error)}`)
  }

  onClose(connection: Connection): void {
    if (!connection.hasEnded) return this.#onSocketClosed(connection)
    this.#connections.delete(connection)
    this.#markDrained(connection)
  }

  /** Node throws some failures to start, such as ENOMEM, and emits others. This emits them all. */
  #spawn({ command, args, env, isNodeHost }: Program): ChildProcess {
    const theirs: number[] = []
    try {
      for (let count = isNodeHost ? 2 : 1; count > 0; count--) {
        const pair = socketPair()
        this.#sockets.push(pair[0])
        theirs.push(pair[1])
      }
      return spawn(command, args, {
        // In a group of its own, so that whatever the model starts can be ended with it.
        detached: true,
        // ONNX Runtime's telemetry is on unless its process starts with this, and a Python model may use it too.
        env: { ...env, ORT_DISABLE_TELEMETRY: '1' },
        stdio: ['pipe', 'pipe', 'pipe', theirs[0], this.#environment.file.fd, ...theirs.slice(1)],
      })
    } catch (error) {
      const failed = new ChildProcess()
      this.#cause = `it could not be started: ${messageOf(error)}`
      for (const fd of this.#sockets.splice(0)) closeSync(fd)
      process.nextTick(() => failed.emit('error', error))
      return failed
    } finally {
      for (const fd of theirs) closeSync(fd)
    }
  }

  async #relay(output: Socket | undefined, log: (line: string) => void): Promise<void> {
    if (!output) return
    this.#undrained.add(output)
    const rate = new LineRate()
    let count = 0
    try {
      for await (const text of linesOf(output.unref(), MAX_OUTPUT_LINE_CHARACTERS)) {
        const line = text.trimEnd()
        if (line !== '') {
          if (!CRASH_DETAIL.test(line) && this.#lastOutput.push(line) > KEPT_OUTPUT_LINES) this.#lastOutput.shift()
          log(line)
        }
        const pauseMs = this.#drain ? 0 : rate.pauseMsAfter(text)
        if (pauseMs > 0) await sleep(pauseMs, undefined, { ref: false })
        else if (this.#drain && ++count % DRAIN_LINES_PER_TURN === 0) await nextTurn()
      }
    } catch {
      // The pipe was destroyed with its process, or an embedding program's logger threw.
    }
    this.#markDrained(output)
  }

  /** The process is dying, and will say how. One that lives on with a closed socket is of no use. */
  #onSocketClosed(reader: object): void {
    this.#markDrained(reader)
    if (!this.hasEnded) void this.#killLater()
  }

  #killLater(): Promise<void> {
    const timer = setTimeout(() => void this.kill('it closed its socket'), EXIT_MS)
    return this.#exited.then(() => clearTimeout(timer))
  }

  #markDrained(reader: object): void {
    this.#undrained.delete(reader)
    if (this.#undrained.size === 0) this.#drain?.finish()
  }

  async #ending(): Promise<string> {
    const status = await new Promise<number | string>((resolve) => {
      this.#child.on(
        'error',
        (error) => this.pid || resolve((this.#cause ??= `it could not be started: ${error.message}`)),
      )
      this.#child.once('exit', (code, signal) => resolve(code ?? signal!))
    })
    try {
      if (this.pid) process.kill(-this.pid, 'SIGKILL')
    } catch {
      // The model has left no process behind.
    }
    await this.#drained()
    const output = this.#lastOutput.join('\n').slice(-KEPT_OUTPUT_CHARACTERS)
    if (status === UNFIT_STATUS && output) return output
    const cause =
      this.#cause ?? (typeof status === 'string' ? `it was killed by ${status}` : `it exited with code ${status}`)
    return output ? `${cause}. The last of its output:\n${output}` : cause
  }

  #drained(): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(quietTimer)
        clearTimeout(longestTimer)
        resolve()
      }
      // The sockets get one more turn, in case the timer is only late.
      const giveUp = () => setImmediate(finish)
      const quietTimer = setTimeout(giveUp, this.#undrained.size === 0 ? 0 : DRAIN_MS.quiet)
      const longestTimer = setTimeout(giveUp, DRAIN_MS.longest)
      this.#drain = { quietTimer, finish }
    })
  }

  #end(cause: string, onExit: (cause: string) => void): void {
    this.hasEnded = true
    this.#cause = cause
    for (const pipe of this.#child.stdio ?? []) pipe?.destroy()
    for (const fd of this.#sockets.splice(0)) closeSync(fd)
    this.control?.close(cause)
    this.#services?.end()
    onExit(cause)
    for (const connection of this.#connections) connection.end(cause)
  }
}
