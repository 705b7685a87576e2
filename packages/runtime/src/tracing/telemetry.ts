// The OpenTelemetry SDK, set up to export over OTLP/HTTP. Only a server that traces imports this.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Servable, Span } from '@consort/scheduler'
import { messageOf, type Logger } from '@consort/tensor'
import { defaultTextMapGetter, diag, DiagLogLevel, ROOT_CONTEXT, trace, TraceFlags } from '@opentelemetry/api'
import type { Context, Tracer } from '@opentelemetry/api'
import { setGlobalErrorHandler } from '@opentelemetry/core'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import { AlwaysOnSampler, BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base'
import type { RequestHeaders } from '../service.ts'
import { CallSpan, W3C } from './call-span.ts'

const FLUSH_MS = 2000
const QUIET_MS = 60_000
/** Batches go one at a time, except for the last ones, which all go at once. */
const MOST_EXPORTS = 256

/** What is left out comes from the OTEL_* variables, or else is the SDK's default. */
export interface ExportOptions {
  readonly url?: string | undefined
  readonly serviceName: string
  readonly serviceVersion: string
  readonly resource: Readonly<Record<string, string>>
  readonly batches: {
    readonly maxQueueSize?: number | undefined
    readonly maxExportBatchSize?: number | undefined
    readonly scheduledDelayMillis?: number | undefined
  }
}

export class Telemetry {
  readonly #provider: BasicTracerProvider
  readonly #tracer: Tracer
  readonly #versions: WeakMap<Servable, number>

  constructor(options: ExportOptions, versions: WeakMap<Servable, number>, log: Logger) {
    const { url, serviceName, serviceVersion, resource, batches } = options
    logProblems(log)
    const exporter = new OTLPTraceExporter({ url, concurrencyLimit: MOST_EXPORTS })
    this.#provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': serviceName, 'service.version': serviceVersion }))
        .merge(detectResources({ detectors: [envDetector] }))
        .merge(resourceFromAttributes(resource)),
      spanProcessors: [new BatchSpanProcessor(exporter, { ...batches })],
      // The default would drop a request that the rate picked, if its parent is not sampled.
      ...(!process.env.OTEL_TRACES_SAMPLER && { sampler: new AlwaysOnSampler() }),
    })
    this.#tracer = this.#provider.getTracer('consort', serviceVersion)
    this.#versions = versions
  }

  /** A malformed header counts as none. */
  parentIn(headers: RequestHeaders | undefined): Context {
    return headers?.traceparent ? W3C.extract(ROOT_CONTEXT, headers, defaultTextMapGetter) : ROOT_CONTEXT
  }

  isSampled(parent: Context): boolean {
    return ((trace.getSpanContext(parent)?.traceFlags ?? 0) & TraceFlags.SAMPLED) !== 0
  }

  begin(model: Servable, id: string, parent: Context): Span | undefined {
    return CallSpan.ofRequest(this.#tracer, this.#versions, model, id, parent)
  }

  close(): Promise<boolean> {
    const flushed = this.#provider.shutdown().then(
      () => true,
      () => false,
    )
    return Promise.race([flushed, sleep(FLUSH_MS, false, { ref: false })])
  }
}

/** A collector that is down fails every batch, so there is at most one line a minute. */
function logProblems(log: Logger): void {
  let quietUntilMs = 0
  const warn = (problem: string): void => {
    if (performance.now() < quietUntilMs) return
    quietUntilMs = performance.now() + QUIET_MS
    log.warn({}, `tracing: ${problem}`)
  }
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN)
  // A failed connection to a name with several addresses has only a code.
  setGlobalErrorHandler((error) => warn(`spans were lost: ${messageOf(error) || (error as { code?: string }).code}`))
}
