import type { Servable, Span } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import type { RequestHeaders } from '../service.ts'
import type { ExportOptions, Telemetry } from './telemetry.ts'
import {
  Scope,
  TRACE_DEFAULTS,
  type TraceChanges,
  type TraceControl,
  type TraceSettings,
  type TraceStatus,
} from './settings.ts'

export interface TraceOptions {
  readonly settings: Partial<TraceSettings>
  /** Undefined in Triton's file mode, in which nothing is traced. */
  readonly otlp?: ExportOptions
  /** Kept only to be reported. */
  readonly file?: string | undefined
}

const NO_FILES =
  'trace files are not written, so nothing is traced: start with --trace-config mode=opentelemetry and --trace-config opentelemetry,url=URL'
const NO_TENSORS =
  "trace level TENSORS is traced as TIMESTAMPS: to see a step's tensor, start with --debug-tensors and name it as an output"

/** Decides which requests are traced. The OpenTelemetry SDK is loaded when a level is first set. */
export class Tracing implements TraceControl {
  /** Whether any model is traced. While it is false, `begin` need not be called. */
  isOn = false
  /** By the servable, since a request may hold one that the catalog has let go. */
  readonly versions = new WeakMap<Servable, number>()
  readonly #log: Logger
  readonly #models = new Map<string, Scope>()
  readonly #warned = new Set<string>()
  #server = new Scope(TRACE_DEFAULTS)
  #options: TraceOptions | undefined
  #loading: Promise<Telemetry> | undefined
  #telemetry: Telemetry | undefined

  constructor(log: Logger) {
    this.#log = log
  }

  /** To be called at most once, before any front opens. */
  async start(options: TraceOptions): Promise<void> {
    this.#options = options
    const given = Object.entries(options.settings).filter(([, value]) => value !== undefined)
    this.#server = new Scope({ ...TRACE_DEFAULTS, ...Object.fromEntries(given) })
    if (options.file) this.#warnOnce(NO_FILES)
    await this.change(undefined, {})
  }

  status(model: string | undefined): TraceStatus {
    const { settings } = (model !== undefined && this.#models.get(model)) || this.#server
    return { ...settings, mode: this.#options?.otlp ? 'opentelemetry' : 'triton', file: this.#options?.file ?? '' }
  }

  async change(model: string | undefined, changes: TraceChanges): Promise<void> {
    const scope = model === undefined ? this.#server : (this.#models.get(model) ?? new Scope(this.#server))
    scope.change(changes)
    if (model !== undefined && scope.isEmpty) this.#models.delete(model)
    else if (model !== undefined) this.#models.set(model, scope)
    if (scope.isOn) await this.#prepare(scope.settings)
    this.isOn = this.#telemetry !== undefined && [this.#server, ...this.#models.values()].some(({ isOn }) => isOn)
  }

  /** The span of a client's request, if it is to be traced. */
  begin(model: Servable, id: string, headers: RequestHeaders | undefined): Span | undefined {
    const scope = this.#models.get(model.config.name) ?? this.#server
    if (!scope.isOn) return undefined
    const telemetry = this.#telemetry!
    const parent = telemetry.parentIn(headers)
    if (telemetry.isSampled(parent)) return telemetry.begin(model, id, parent)
    const span = scope.picks() ? telemetry.begin(model, id, parent) : undefined
    if (span) scope.countDown()
    return span
  }

  /** Sends the spans that are left. Gives false if the collector did not take them soon: an export may then still run. */
  async close(): Promise<boolean> {
    return (await this.#loading)?.close() ?? true
  }

  async #prepare({ level }: TraceSettings): Promise<void> {
    const otlp = this.#options?.otlp
    if (!otlp) return this.#warnOnce(NO_FILES)
    if (level.includes('TENSORS')) this.#warnOnce(NO_TENSORS)
    this.#loading ??= import('./telemetry.ts').then(({ Telemetry }) => new Telemetry(otlp, this.versions, this.#log))
    this.#telemetry = await this.#loading
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#log.warn({}, message)
    this.#warned.add(message)
  }
}
