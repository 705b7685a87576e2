import { ChildProcess, spawn, type SpawnOptions } from 'node:child_process'
import type { Socket } from 'node:net'
import { messageOf, type LogLevel } from '@consort/tensor'
import type { Interpreter } from './environment.ts'
import { onLines } from './lines.ts'
import { readMessages, writeMessage, type FromPython, type ToPython } from './protocol.ts'
import { Shelf } from './shelf.ts'

const LONGEST_MESSAGE_BYTES = 16 * 2 ** 20
const LONGEST_OUTPUT_LINE_BYTES = 16 * 2 ** 10
const KEPT_OUTPUT_LINES = 10
const KEPT_OUTPUT_CHARACTERS = 2000
/** A child of the model may keep its pipes open for ever, so its last words are awaited only this long. */
const LAST_WORDS_MS = 250
const IDLE_MS = 50
const IS_WINDOWS = process.platform === 'win32'

/** By default glibc hands each freed array back to the kernel, and the next request pays a fault for every page. */
const KEEP_FREED_MEMORY = { MALLOC_MMAP_THRESHOLD_: String(32 * 2 ** 20), MALLOC_TRIM_THRESHOLD_: String(64 * 2 ** 20) }

export interface ProcessListener {
  /** If it throws, the process is killed. */
  onMessage(message: FromPython): void
  onOutput(level: LogLevel, line: string): void
  /** Comes once, after the last message. */
  onExit(cause: string): void
}

/** A Python process and its control channel. */
export class PythonProcess {
  readonly exited: Promise<void>
  readonly shelf = new Shelf()
  readonly #child: ChildProcess
  readonly #sockets: readonly Socket[]
  readonly #channel: Socket | undefined
  readonly #lastOutput: string[] = []
  #unsent = ''
  #killedBecause: string | undefined
  #gone = false
  #keepsAlive = true
  #isBusy = true
  #letGoTimer: NodeJS.Timeout | undefined

  constructor({ command, env }: Interpreter, script: string, regionFile: number, listener: ProcessListener) {
    const child = (this.#child = trySpawn(command, ['-u', script], {
      // In a group of its own, so that whatever the model starts can be ended with it. Windows has no such groups, but
      // ends the children that are not detached with their parent.
      detached: !IS_WINDOWS,
      windowsHide: true,
      env: {
        ...KEEP_FREED_MEMORY,
        ...(IS_WINDOWS && { PYTHONIOENCODING: 'utf-8' }),
        ...env,
        CONSORT_WRITE_FD: IS_WINDOWS ? '6' : '3',
      },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe', regionFile, this.shelf.file ?? 'ignore', IS_WINDOWS ? 'pipe' : 'ignore'],
    }))
    // There are no pipes when the process could not be made.
    this.#sockets = ((child.stdio as ChildProcess['stdio'] | undefined) ?? []).filter(Boolean) as Socket[]
    const [, stdout, stderr, channel, incoming = channel] = this.#sockets
    this.#channel = channel
    // Whatever breaks a pipe ends the process, and that is what gets reported.
    for (const socket of this.#sockets) socket.on('error', () => {})
    this.#relay(stdout, (line) => listener.onOutput('info', line))
    this.#relay(stderr, (line) => listener.onOutput('warn', line))
    if (channel) outliveFailedWrites(channel.unref())
    if (incoming) this.#listen(incoming, listener)

    this.exited = this.#ending().then((cause) => {
      for (const socket of this.#sockets) socket.destroy()
      const output = this.#lastOutput.join('\n').slice(-KEPT_OUTPUT_CHARACTERS)
      listener.onExit(output ? `${cause}. The last of its output:\n${output}` : cause)
      this.shelf.close()
    })
  }

  get pid(): number {
    return this.#child.pid ?? 0
  }

  /** Whether what is sent from now on can still be read. */
  get isListening(): boolean {
    return !this.#gone && this.#killedBecause === undefined
  }

  /** Nothing is written before `flush`. */
  queue(message: ToPython): void {
    this.#unsent += writeMessage(message)
  }

  queueLine(line: string): void {
    this.#unsent += line
  }

  flush(): void {
    if (this.#unsent && this.isListening) this.#channel?.write(this.#unsent)
    this.#unsent = ''
  }

  /** An idle process does not keep Node running, and ends with it. A pause between two jobs is not worth telling of. */
  keepAlive(isBusy: boolean): void {
    this.#isBusy = isBusy
    if (isBusy && !this.#keepsAlive) this.#child.ref()
    if (!isBusy && !this.#letGoTimer) this.#letGoTimer = setTimeout(this.#letGoIfIdle, IDLE_MS).unref()
    this.#keepsAlive ||= isBusy
  }

  kill(cause: string): void {
    if (!this.#gone) this.#killedBecause ??= cause
    this.keepAlive(true)
    // With no pid, the signal would go to our own process group.
    if (this.pid) this.#child.kill('SIGKILL')
  }

  /** For a message that makes no sense. Those after it are not heard. */
  reject(error: unknown): void {
    this.kill((this.#killedBecause ??= `it sent a bad message: ${messageOf(error)}`))
  }

  readonly #letGoIfIdle = (): void => {
    this.#letGoTimer = undefined
    if (this.#isBusy || !this.isListening) return
    this.#keepsAlive = false
    this.#child.unref()
  }

  #listen(channel: Socket, listener: ProcessListener): void {
    channel.unref()
    this.#sockets[0]!.unref()
    const onMessage = (message: FromPython): void => {
      if (this.#killedBecause === undefined) listener.onMessage(message)
    }
    onLines(channel, LONGEST_MESSAGE_BYTES, (lines) => {
      try {
        readMessages(lines, onMessage)
      } catch (error) {
        this.reject(error)
      }
    })
    channel.on('close', () => {
      // It is dying, and will say how. One that lives on with no channel is of no use.
      this.#gone = true
      setTimeout(() => this.#child.kill('SIGKILL'), 20 * LAST_WORDS_MS).unref()
    })
  }

  #relay(output: Socket | undefined, log: (line: string) => void): void {
    if (!output) return
    onLines(output.unref(), LONGEST_OUTPUT_LINE_BYTES, (lines) => {
      for (const line of lines.split('\n').map((line) => line.trimEnd())) {
        if (line === '') continue
        if (this.#lastOutput.push(line) > KEPT_OUTPUT_LINES) this.#lastOutput.shift()
        log(line)
      }
    })
  }

  #ending(): Promise<string> {
    return new Promise((resolve) => {
      this.#child.on('error', (error) => {
        if (this.#child.pid !== undefined) return
        this.#gone = true
        resolve(`it could not be started: ${error.message}`)
      })
      this.#child.once('exit', (code, signal) => {
        this.#gone = true
        const cause = this.#killedBecause ?? (signal ? `it was killed by ${signal}` : `it exited with code ${code}`)
        const timer = setTimeout(() => setImmediate(resolve, cause), LAST_WORDS_MS)
        this.#child.once('close', () => {
          clearTimeout(timer)
          resolve(cause)
        })
      })
    })
  }
}

/** Node destroys a socket when a write fails, and with it the results that a process sent just before it died. */
function outliveFailedWrites(socket: Socket): void {
  const [write, writev] = [socket._write.bind(socket), socket._writev!.bind(socket)]
  socket._write = (chunk, encoding, done) => write(chunk, encoding, () => done())
  socket._writev = (chunks, done) => writev(chunks, () => done())
}

/** Node throws some failures to start, such as ENOMEM, and emits others. This emits them all. */
function trySpawn(command: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  try {
    return spawn(command, args, options)
  } catch (error) {
    const stillborn = new ChildProcess()
    process.nextTick(() => stillborn.emit('error', error))
    return stillborn
  }
}
