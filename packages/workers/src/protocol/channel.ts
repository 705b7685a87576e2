import { writeSync } from 'node:fs'
import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net'
import { ConsortError, toFailure, type Failure } from '@consort/tensor'
import { waitUntilWritable } from '../system.ts'
import { FrameReader, FrameWriter, type Frame } from './frames.ts'
import { REPLY, REQUEST } from './messages.ts'
import type { Arguments, Requester, Value } from './operations.ts'

/** Frames are handled before the next read, so all the sockets of a thread can share it. */
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024)

export interface ChannelListener {
  /** For every frame but requests and replies. */
  onFrame(frame: Frame): void
  /** Gives the value of the reply, or a promise of it. */
  onRequest(operation: string, args: never): unknown
  /** A frame was malformed, or its handler threw. Nothing after it is heard. */
  onError(error: unknown): void
  onClose(): void
}

/** One end of a worker's socket: frames, and requests with their replies. */
export class Channel<Operations> implements Requester<Operations> {
  readonly #fd: number
  readonly #socket: Socket
  readonly #listener: ChannelListener
  readonly #isWorker: boolean
  readonly #reader = new FrameReader()
  readonly #writer = new FrameWriter()
  readonly #requests = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  #lastRequest = 0
  #holds = 0
  #pauseTimer: NodeJS.Timeout | undefined
  #isDeaf = false
  #closedBecause: string | undefined

  /** A worker waits while its socket is full, so that a model which says too much slows only itself. */
  constructor(fd: number, end: 'coordinator' | 'worker', listener: ChannelListener) {
    this.#fd = fd
    this.#listener = listener
    this.#isWorker = end === 'worker'
    const onread: OnReadOpts = { buffer: READ_BUFFER, callback: (length) => (this.#read(length), true) }
    this.#socket = new Socket({ fd, readable: true, writable: true, onread } as SocketConstructorOpts)
    // Whatever breaks the socket also ends a process, and that is what gets reported.
    this.#socket.on('error', () => {}).on('close', () => listener.onClose())
    if (!this.#isWorker) this.#socket.unref()
  }

  /** An idle worker does not keep the coordinator's process alive. Each hold is to be released. */
  hold(): void {
    this.#pauseTimer?.ref()
    if (this.#holds++ === 0 && !this.#socket.destroyed) this.#socket.ref()
  }

  release(): void {
    if (--this.#holds === 0 && !this.#isWorker && !this.#socket.destroyed) this.#socket.unref()
  }

  /** Reads nothing for so long, after the bytes that have been read already. A later call replaces the time. */
  pause(ms: number): void {
    clearTimeout(this.#pauseTimer)
    this.#socket.pause()
    this.#pauseTimer = setTimeout(() => this.#socket.resume(), ms)
    // A paused socket does not keep the process alive, so the timer does so in its place.
    if (this.#holds === 0) this.#pauseTimer.unref()
  }

  /** Nothing is written before `flush`. */
  queue(frame: Frame): void {
    this.#writer.add(frame)
  }

  flush(): void {
    this.#writer.drain(this.#write)
  }

  send(frame: Frame): void {
    this.queue(frame)
    this.flush()
  }

  request<Name extends keyof Operations>(
    name: Name,
    args: Arguments<Operations[Name]>,
  ): Promise<Value<Operations[Name]>> {
    return new Promise((resolve, reject) => {
      if (this.#closedBecause !== undefined) throw new Error(`its process ended: ${this.#closedBecause}`)
      this.send({ kind: REQUEST, words: [++this.#lastRequest], detail: [name, args] })
      this.#requests.set(this.#lastRequest, { resolve, reject })
      this.hold()
    })
  }

  notify<Name extends keyof Operations>(name: Name, args: Arguments<Operations[Name]>): void {
    this.queueNotice(name, args)
    this.flush()
  }

  queueNotice<Name extends keyof Operations>(name: Name, args: Arguments<Operations[Name]>): void {
    this.queue({ kind: REQUEST, words: [0], detail: [name, args] })
  }

  /** Fails the requests that have had no reply. */
  close(cause: string): void {
    this.#closedBecause ??= cause
    this.#isDeaf = true
    this.#socket.destroy()
    for (const { reject } of this.#requests.values()) reject(new Error(`its process ended: ${cause}`))
    this.#requests.clear()
  }

  /** A failed write to the socket object would destroy it, and with it the results that a dying process has sent. */
  readonly #write = (buffer: Buffer, length: number): void => {
    const socket = this.#socket
    let written = 0
    while (written < length && !socket.destroyed && socket.writableLength === 0) {
      try {
        written += writeSync(this.#fd, buffer, written, length - written)
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return
        if (!this.#isWorker) break
        waitUntilWritable(this.#fd)
      }
    }
    if (written < length && socket.writable) socket.write(Buffer.from(buffer.subarray(written, length)))
  }

  #read(length: number): void {
    try {
      if (!this.#isDeaf) this.#reader.push(READ_BUFFER, length, this.#receive)
    } catch (error) {
      this.#fail(error)
    }
  }

  readonly #receive = (frame: Frame): void => {
    if (this.#isDeaf) return
    if (frame.kind === REQUEST) this.#serve(frame.words[0] ?? 0, ...(frame.detail as [string, never]))
    else if (frame.kind === REPLY) this.#settle(frame.words[0] ?? 0, frame.detail as object)
    else this.#listener.onFrame(frame)
  }

  /** The handler starts at once, so that it keeps its order with the frames around it. */
  #serve(id: number, operation: string, args: never): void {
    if (id === 0) return void Promise.resolve(this.#listener.onRequest(operation, args)).catch(this.#fail)
    const reply = (detail: object): void => this.send({ kind: REPLY, words: [id], detail })
    new Promise((resolve) => resolve(this.#listener.onRequest(operation, args)))
      .then((value) => reply({ value }))
      .catch((error: unknown) => reply({ error: toFailure(error) }))
      .catch(this.#fail)
  }

  #settle(id: number, { value, error }: { value?: unknown; error?: Failure }): void {
    const request = this.#requests.get(id)
    if (!request) throw new Error(`there is no request ${id}`)
    if (error) request.reject(new ConsortError('INTERNAL', String(error.message)))
    else request.resolve(value)
    this.#requests.delete(id)
    this.release()
  }

  readonly #fail = (error: unknown): void => {
    if (this.#isDeaf) return
    this.#isDeaf = true
    this.#listener.onError(error)
  }
}

/** For `onRequest`. */
export function dispatch(handlers: object, operation: string, args: never): unknown {
  if (!Object.hasOwn(handlers, operation)) throw new Error(`there is no operation '${operation}'`)
  return (handlers as Record<string, (args: never) => unknown>)[operation]!(args)
}
