import { createHash } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { writeAtomically } from './files.ts'

/** A file on the Hugging Face Hub. The checksum pins it, since mirrors may serve only the main branch. */
export interface Source {
  readonly repository: string
  readonly path: string
  readonly byteLength: number
  readonly sha256: string
}

export interface Progress {
  update(receivedBytes: number): void
  end(): void
}

export interface HubOptions {
  readonly endpoint: string
  readonly cacheDirectory: string
  /** How long the server may stay silent once connected. */
  readonly stallMs: number
  readonly progress: (source: Source) => Progress
}

export class DownloadError extends Error {}

const CONNECT_MS = 5000

export class Hub {
  readonly #options: HubOptions
  /** Set once the endpoint has failed to answer, so that being offline costs one wait and not one for each file. */
  #unreachable: DownloadError | undefined

  constructor(options: HubOptions) {
    this.#options = options
  }

  /** The checked content of `source`, from the cache if it is there. */
  async read(source: Source): Promise<Buffer> {
    const path = join(this.#options.cacheDirectory, source.sha256)
    const cached = existsSync(path) ? readFileSync(path) : undefined
    if (cached && sha256(cached) === source.sha256) return cached
    if (this.#unreachable) throw this.#unreachable

    const url = `${this.#options.endpoint.replace(/\/+$/, '')}/${source.repository}/resolve/main/${source.path}`
    const content = await this.#download(url, source)
    const actual = sha256(content)
    if (actual !== source.sha256) throw new DownloadError(`${url} has SHA-256 ${actual}, not ${source.sha256}`)
    writeAtomically(path, content)
    return content
  }

  async #download(url: string, source: Source): Promise<Buffer> {
    const { endpoint, stallMs, progress } = this.#options
    // Loaded late, because most runs download nothing. Unlike the global fetch, this one can honour HTTPS_PROXY.
    const { EnvHttpProxyAgent, fetch } = await import('undici')
    const dispatcher = new EnvHttpProxyAgent({
      connectTimeout: CONNECT_MS,
      headersTimeout: stallMs,
      bodyTimeout: stallMs,
    })
    try {
      const response = await fetch(url, { dispatcher }).catch((error: Error) => {
        throw (this.#unreachable = new DownloadError(`no answer from ${endpoint} (${reason(error)})`))
      })
      if (!response.ok || !response.body) throw new DownloadError(`${url} answered with status ${response.status}`)
      return await receive(url, response.body, source.byteLength, progress(source))
    } finally {
      await dispatcher.destroy()
    }
  }
}

async function receive(url: string, body: AsyncIterable<Uint8Array>, byteLength: number, progress: Progress) {
  const content = Buffer.alloc(byteLength)
  let received = 0
  try {
    for await (const chunk of body) {
      if (received + chunk.length > byteLength) throw new Error('it is longer than that')
      content.set(chunk, received)
      progress.update((received += chunk.length))
    }
  } catch (error) {
    throw new DownloadError(`${url} failed after ${received} of ${byteLength} bytes (${reason(error as Error)})`)
  } finally {
    progress.end()
  }
  return content.subarray(0, received)
}

/** fetch says only "fetch failed" or "terminated". A cause that sums up several addresses has a code but no message. */
function reason(error: Error): string {
  const cause = (error.cause ?? error) as NodeJS.ErrnoException
  return cause.message || cause.code || error.message
}

function sha256(content: Uint8Array): string {
  return createHash('sha256').update(content).digest('hex')
}
