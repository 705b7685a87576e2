// The routes of the metrics port.
import type { IncomingMessage, ServerResponse } from 'node:http'
import { formatMetrics, METRICS_CONTENT_TYPE, type MetricFamily } from '@consort/protocol'
import { hostRefusal, pageRefusal } from '../access/sites.ts'
import { isServerReady } from '../answers.ts'
import type { FrontContext } from '../front.ts'

const PATH = /^\/(?:metrics\/?|v2\/health\/(live|ready))(?:\?|$)/

export async function answer(
  context: FrontContext,
  { method, url, headers }: IncomingMessage,
  response: ServerResponse,
  read: () => MetricFamily[],
): Promise<void> {
  const send = (status: number, body: string, more = {}): void => {
    const content = { 'content-type': METRICS_CONTENT_TYPE, 'content-length': Buffer.byteLength(body) }
    response.writeHead(status, { ...content, ...more }).end(body)
  }
  const { host, origin, 'sec-fetch-site': fetchSite, 'sec-fetch-mode': fetchMode } = headers
  const refusal = hostRefusal(context.options, host)
  const [path, probe] = PATH.exec(url!) ?? []
  if (refusal) send(403, `${refusal}\n`)
  else if (pageRefusal(context.options, { host, origin, fetchSite, fetchMode }))
    send(403, 'No web page may call this port, whatever --cors-origin says\n')
  else if (!path) send(404, 'The paths here are /metrics, /v2/health/live and /v2/health/ready\n')
  else if (method !== 'GET' && method !== 'HEAD') send(405, 'Use GET\n', { allow: 'GET, HEAD' })
  else if (!probe) send(200, formatMetrics(read()))
  else send((probe === 'live' ? context.service.live : await isServerReady(context)) ? 200 : 400, '')
}
