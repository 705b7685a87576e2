import { once } from 'node:events'
import { createServer, type ServerOptions } from 'node:http'
import type { Socket } from 'node:net'
import type { MetricFamily } from '@consort/protocol'
import type { InferenceService } from '@consort/runtime'
import type { Front, FrontOptions } from '../front.ts'
import { lookPeriodMs } from '../limits.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { answer } from './answer.ts'
import { cpuSensor } from './cpu.ts'
import { GpuSensor } from './gpu.ts'
import { counter, gauge, type Sensor } from './sensor.ts'

/** Each may hold the text of one scrape until its peer has read it, or has stalled. */
export const MOST_CONNECTIONS = 256
/** For dashboards that expect them. */
const PINNED_MEMORY = [
  gauge('nv_pinned_memory_pool_total_bytes', 'Consort has no pinned memory', 0),
  gauge('nv_pinned_memory_pool_used_bytes', 'Consort has no pinned memory', 0),
]

export interface MetricsOptions extends FrontOptions {
  readonly cpu: boolean
  readonly gpu: boolean
  /** How often those two are sampled. */
  readonly intervalMs: number
}

/** Serves metrics and health in plain HTTP and with no key, since neither a scraper nor a kubelet has one to hand. */
export async function startMetrics(service: InferenceService, options: MetricsOptions): Promise<Front> {
  const { hosts, port, log } = options
  const sensors: Sensor[] = []
  const read = (): MetricFamily[] => [
    ...service.metrics(),
    ...PINNED_MEMORY,
    counter('consort_log_dropped_lines_total', 'Lines that the log could not write', options.logControl.droppedLines),
    ...sensors.flatMap((one) => one.read()),
  ]
  const sockets = new Set<Socket>()
  const maxConnections = options.allowance?.spare(MOST_CONNECTIONS) ?? MOST_CONNECTIONS
  const create = () => {
    const server = createServer(timeouts(options.stallTimeoutMs), (request, response) => {
      answer({ service, options }, request, response, read).catch((err: unknown) => {
        log.error({ err }, 'failed to read the metrics')
        if (response.headersSent) response.destroy()
        else response.writeHead(500).end()
      })
    })
    // The oldest connection makes way, so that a probe always gets in.
    server.on('connection', (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)))
      const [oldest] = sockets
      if (sockets.size > maxConnections) sockets.delete(oldest!.destroy())
    })
    return server.setTimeout(options.stallTimeoutMs)
  }
  const servers = await listenOnAll(create, hosts, port, log)

  if (options.cpu) sensors.push(cpuSensor())
  if (options.gpu && service.gpuUuids.length > 0) sensors.push(new GpuSensor(service.gpuUuids, log))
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

/** A scrape is all head, so one that drips is no scrape. */
function timeouts(stallTimeoutMs: number): ServerOptions {
  const connectionsCheckingInterval = lookPeriodMs(stallTimeoutMs)
  return { headersTimeout: stallTimeoutMs, requestTimeout: stallTimeoutMs, connectionsCheckingInterval }
}
