import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { formatMetrics, METRICS_CONTENT_TYPE, type MetricFamily } from '@consort/protocol'
import type { InferenceService } from '@consort/runtime'
import type { Front, FrontOptions } from '../front.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { cpuSensor } from './cpu.ts'
import { GpuSensor } from './gpu.ts'
import { gauge, type Sensor } from './sensor.ts'

/** Each may hold the text of one scrape until its peer has read it, or has stalled. */
const MOST_CONNECTIONS = 256
/** For dashboards that expect them. */
const PINNED_MEMORY = [
  gauge('nv_pinned_memory_pool_total_bytes', 'Consort has no pinned memory', 0),
  gauge('nv_pinned_memory_pool_used_bytes', 'Consort has no pinned memory', 0),
]

export interface MetricsOptions extends Pick<FrontOptions, 'hosts' | 'port' | 'stallTimeoutMs' | 'log'> {
  readonly cpu: boolean
  readonly gpu: boolean
  /** How often those two are sampled. */
  readonly intervalMs: number
}

/** Serves GET /metrics. */
export async function startMetrics(service: InferenceService, options: MetricsOptions): Promise<Front> {
  const { hosts, port, log } = options
  const sensors: Sensor[] = []
  const read = (): MetricFamily[] => [...service.metrics(), ...PINNED_MEMORY, ...sensors.flatMap((one) => one.read())]
  const create = () => {
    const server = createServer((request, response) => {
      try {
        answer(request, response, read)
      } catch (err) {
        log.error({ err }, 'failed to read the metrics')
        response.writeHead(500).end()
      }
    })
    server.maxConnections = MOST_CONNECTIONS
    return server.setTimeout(options.stallTimeoutMs)
  }
  const servers = await listenOnAll(create, hosts, port, log)

  if (options.cpu) sensors.push(cpuSensor())
  if (options.gpu) sensors.push(new GpuSensor(log))
  const sample = () => Promise.all(sensors.map(async (sensor) => sensor.sample()))
  const timer = setInterval(() => void sample(), options.intervalMs)
  await sample()

  let closed: Promise<unknown> | undefined
  // A scrape is not worth waiting for.
  const close = async (): Promise<void> => {
    clearInterval(timer)
    for (const sensor of sensors) sensor.stop?.()
    closed ??= Promise.all(servers.map((server) => once(server.close(), 'close')))
    for (const server of servers) server.closeAllConnections()
    await closed
  }
  return { addresses: servers.map(addressOf), close, destroy: () => void close() }
}

function answer({ method, url }: IncomingMessage, response: ServerResponse, read: () => MetricFamily[]): void {
  const send = (status: number, body: string, headers = {}): void => {
    const content = { 'content-type': METRICS_CONTENT_TYPE, 'content-length': Buffer.byteLength(body) }
    response.writeHead(status, { ...content, ...headers }).end(body)
  }
  if (!/^\/metrics\/?(\?|$)/.test(url!)) send(404, 'The only path here is /metrics\n')
  else if (method !== 'GET' && method !== 'HEAD') send(405, 'Use GET\n', { allow: 'GET, HEAD' })
  else send(200, formatMetrics(read()))
}
