import { createHash } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { writeAtomically } from './files.ts'
import { showProgress, type Progress } from './progress.ts'

/** A file on the Hugging Face Hub. The checksum pins it, since mirrors may serve only the main branch. */
export interface Source {
  readonly repository: string
  readonly path: string
  readonly byteLength: number
  readonly sha256: string
}

export interface HubOptions {
  readonly endpoint: string
  readonly cacheDirectory: string
  /** How long the server may stay silent once connected. */
  readonly stallMs: number
  readonly progress: (source: Source) => Progress
}

export class DownloadError extends Error {}

export const CACHE = fileURLToPath(new URL('../../.cache', import.meta.url))
const CONNECT_MS = 5000

export class Hub {
  readonly #options: HubOptions
  /** Set once the endpoint has failed to answer, so that being offline costs one wait and not one for each file. */
  #unreachable: DownloadError | undefined

  constructor(options: HubOptions) {
    this.#options = options
  }

  get cacheDirectory(): string {
    return this.#options.cacheDirectory
  }

  /** The path of the checked file in the cache. */
  async locate(source: Source): Promise<string> {
    await this.read(source)
    return join(this.cacheDirectory, source.sha256)
  }

  /** The checked content of `source`, from the cache if it is there. */
  async read(source: Source): Promise<Buffer> {
    const path = join(this.cacheDirectory, source.sha256)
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

/** Both variables mean what they do to Hugging Face's own clients. */
export function defaultHub(cache = CACHE): Hub {
  const { HF_ENDPOINT, HF_HUB_DOWNLOAD_TIMEOUT } = process.env
  return new Hub({
    endpoint: HF_ENDPOINT || 'https://huggingface.co',
    cacheDirectory: join(cache, 'downloads'),
    stallMs: Number(HF_HUB_DOWNLOAD_TIMEOUT) > 0 ? Math.ceil(Number(HF_HUB_DOWNLOAD_TIMEOUT) * 1000) : 20_000,
    progress: ({ repository, path, byteLength }) => showProgress(process.stderr, `${repository}/${path}`, byteLength),
  })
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
