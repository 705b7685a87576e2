import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, readdir } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { messageOf } from '@consort/tensor'
import { startJanitor } from './janitor.ts'

/** Unpacks archives into a temporary folder that cannot outlive the server. */
export class Unpacker {
  readonly #root = resolve(tmpdir(), `consort-env-${randomUUID()}`)
  readonly #janitor = startJanitor(this.#root)
  readonly #swept = once(this.#janitor, 'exit').catch(() => undefined)
  readonly #started = once(this.#janitor, 'spawn')
  readonly #closing = new AbortController()
  readonly #work: Promise<unknown>[] = []

  constructor() {
    this.#janitor.unref()
    ;(this.#janitor.stdin as Socket).unref()
  }

  /** Resolves to the environment's folder. An error's message continues a sentence about the archive. */
  unpack(archive: string): Promise<string> {
    const folder = this.#unpack(archive).catch((error: unknown) => {
      throw new Error(`could not be unpacked: ${messageOf(error)}`)
    })
    this.#work.push(folder)
    return folder
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.allSettled(this.#work)
    this.#janitor.ref()
    this.#janitor.stdin.destroy()
    await this.#swept
  }

  async #unpack(archive: string): Promise<string> {
    await this.#started
    await mkdir(this.#root, { recursive: true, mode: 0o700 })
    let folder = await mkdtemp(join(this.#root, 'env-'))
    // The system's tar, since npm's rewrites the absolute link that is a virtual environment's interpreter.
    await this.#run('tar', ['--no-same-owner', '-xf', archive, '-C', folder])
    const top = (await readdir(folder, { withFileTypes: true })).filter((entry) => entry.isDirectory())
    if (top.length === 1 && top[0]!.name !== 'bin') folder = join(folder, top[0]!.name)

    // conda-pack leaves a script that puts the new location into the files that name the old one.
    const script = join(folder, 'bin/conda-unpack')
    if (existsSync(script)) await this.#run(join(folder, 'bin/python'), ['-E', script])
    return folder
  }

  async #run(command: string, args: readonly string[]): Promise<void> {
    const { signal } = this.#closing
    signal.throwIfAborted()
    // It shares the janitor's pipe, so that the sweep waits for it if it outlives the server.
    const child = spawn(command, args, { stdio: ['ignore', 'ignore', 'pipe', this.#janitor.stdin] })
    const stop = () => child.kill('SIGKILL')
    signal.addEventListener('abort', stop)
    try {
      const [complaints, [status]] = await Promise.all([text(child.stderr!), once(child, 'close')])
      signal.throwIfAborted()
      if (status !== 0) throw new Error(complaints.trim().split('\n').slice(-3).join('; ') || `${command} failed`)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
      throw new Error(`there is no ${command}: unpack the archive yourself, and name its folder`, { cause: error })
    } finally {
      signal.removeEventListener('abort', stop)
    }
  }
}
