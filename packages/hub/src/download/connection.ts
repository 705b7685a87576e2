// How the hub is reached. Hugging Face's JavaScript library reads none of the settings that its Python library has.
import { readFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from '@consort/tensor'
import { EnvHttpProxyAgent, fetch, Headers, type RequestInit, type Response } from 'undici'
import { hubEndpoint, userCacheFolder } from '../environment.ts'

/** The hub has answered, and would answer the same again. */
export class HubRefusal extends Error {}

export class HubConnection {
  readonly hubUrl = hubEndpoint()
  readonly #dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false })
  readonly #token = readToken()
  readonly #signal: AbortSignal

  constructor(signal: AbortSignal) {
    this.#signal = signal
  }

  /** For the library's calls. The token goes only to the hub's own origin, and a redirect to another drops it. */
  readonly fetch = (async (url: string | URL, init: RequestInit = {}) => {
    const headers = new Headers(init.headers)
    const token = await this.#token
    if (token && new URL(url).origin === new URL(this.hubUrl).origin) headers.set('authorization', `Bearer ${token}`)
    const response = await fetch(url, { ...init, headers, dispatcher: this.#dispatcher, signal: this.#signal })
    if (response.ok) return response
    await response.body?.cancel()
    throw this.#errorOf(response, token !== undefined)
  }) as unknown as typeof globalThis.fetch

  #errorOf({ status, headers }: Response, hasToken: boolean): Error {
    const code = headers.get('x-error-code')
    const access = hasToken ? 'check that your token may read it' : 'set HF_TOKEN or run `hf auth login`'
    if (code === 'RevisionNotFound') return new HubRefusal('it has no such revision')
    if (code === 'GatedRepo')
      return new HubRefusal(`it is gated: accept its terms on its page on the hub, and ${access}`)
    if (![401, 403, 404].includes(status)) return new Error(`status ${status}`)
    // The hub answers alike for a private model and for one that does not exist.
    return new HubRefusal(
      `${this.hubUrl} does not give it (status ${status}). Check its name; if it is private, ${access}`,
    )
  }
}

/** `fetch` keeps the reason for a failure in its cause. */
export function reasonOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined
  return (cause !== undefined && messageOf(cause)) || messageOf(error)
}

async function readToken(): Promise<string | undefined> {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH, HF_HOME } = process.env
  const file = HF_TOKEN_PATH || join(HF_HOME || join(userCacheFolder(), 'huggingface'), 'token')
  const text = HF_TOKEN || HUGGING_FACE_HUB_TOKEN || (await readFile(expandHome(file), 'utf8').catch(() => ''))
  // The error for a bad header would print the token.
  if (/[^!-~]/.test(text.trim())) throw new HubRefusal(`the hub's token has a space or a character that is not ASCII`)
  return text.trim() || undefined
}

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir())
