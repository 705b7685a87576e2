// A Python package index, through its simple API (PEP 503). A token may be anywhere in its URL, so errors give only hosts.
import { unescape } from 'node:querystring'
import { messageOf } from '@consort/tensor'
import { EnvHttpProxyAgent, fetch, type Response } from 'undici'
import { projectOf, type Wheel } from './wheels.ts'

export class PackageIndex {
  readonly #url: URL
  readonly #dispatcher: EnvHttpProxyAgent

  /** With no `proxy`, HTTPS_PROXY and HTTP_PROXY apply. NO_PROXY always does. */
  constructor(url: string, proxy: string | undefined) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error('the index must be an http or https URL')
    this.#url = new URL(url.replace(/\/*$/, '/'))
    // As with pip, a proxy needs no scheme, and is asked for a tunnel only for HTTPS.
    const uri = proxy?.replace(/^(?!\w+:\/\/)/, 'http://')
    this.#dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false, ...(uri && { httpProxy: uri, httpsProxy: uri }) })
  }

  /** The wheel's bytes, which the caller checks. */
  async *download(wheel: Wheel): AsyncIterable<Uint8Array> {
    try {
      const page = await this.#get(new URL(`${projectOf(wheel)}/`, this.#url))
      const links = (await page.text()).matchAll(/\bhref\s*=\s*["']([^"'#]+)/gi)
      const link = Array.from(links, ([, href]) => href!.replaceAll('&amp;', '&')).find(
        (href) => href.split('?')[0]!.split('/').at(-1) === wheel.file,
      )
      if (!link) throw new Error('the index does not list it')
      yield* (await this.#get(new URL(link, page.url))).body as AsyncIterable<Uint8Array>
    } catch (error) {
      // fetch itself says only "fetch failed" or "terminated". A cause that sums up several addresses has only a code.
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException
      const reason = messageOf(cause) || cause.code
      const fix = 'check the network and HTTPS_PROXY, or name another index with --index-url'
      throw new Error(`could not fetch ${wheel.file} from ${this.#url.host} (${reason}): ${fix}`, { cause: error })
    }
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy()
  }

  /** The index's credentials go to its own origin only. fetch drops them at a redirect to another. */
  async #get(url: URL): Promise<Response> {
    const { username, password } = url.origin === this.#url.origin && !url.username ? this.#url : url
    const credentials = Buffer.from(unescape(`${username}:${password}`)).toString('base64')
    const headers = {
      accept: 'text/html, */*;q=0.1',
      ...(username + password && { authorization: `Basic ${credentials}` }),
    }
    const response = await fetch(url.origin + url.pathname + url.search, { headers, dispatcher: this.#dispatcher })
    if (!response.ok) throw new Error(`${url.host} answered with status ${response.status}`)
    return response
  }
}
