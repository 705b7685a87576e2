import { totalUs, type ComputeTimes, type Servable, type Span, type WaitKind } from '@consort/scheduler'
import type { TensorCopy, TensorPlace } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import { defaultTextMapSetter, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import type { Attributes, Context, HrTime, Span as OpenSpan, Tracer } from '@opentelemetry/api'
import { millisToHrTime, W3CTraceContextPropagator } from '@opentelemetry/core'
import { TensorTally } from './tensor-tally.ts'

export const W3C = new W3CTraceContextPropagator()

/** A stream calls its steps once for each item, and a script may call without end. */
const MOST_REPEATS = 64
const MOST_CALLS = 512
const LONGEST_TEXT = 2048

/** What the spans of one request share. */
interface Request {
  readonly tracer: Tracer
  readonly versions: WeakMap<Servable, number>
  readonly id: string
  /** From the monotonic clock to the wall's. With one for each span, a child could seem to outlast its parent. */
  readonly offsetMs: number
  calls: number
}

/** One call as OpenTelemetry has it: a span, with a child for each of its waits and for its compute time. */
export class CallSpan implements Span {
  readonly #request: Request
  readonly #span: OpenSpan
  readonly #context: Context
  /** By a step's number, or the name of a script's callee. */
  readonly #repeats = new Map<number | string, number>()
  #wait: { readonly kind: WaitKind; readonly sinceMs: number } | undefined
  #compute: { startMs: number; endMs?: number; attributes?: Attributes } | undefined
  #tally: TensorTally | undefined
  #firstChildMs = Infinity
  #responses = 0
  #untraced = 0
  #hasFailed = false

  /** Undefined if the SDK's sampler turns it down. */
  static ofRequest(tracer: Tracer, versions: Request['versions'], model: Servable, id: string, parent: Context) {
    const request = { tracer, versions, id: bounded(id), offsetMs: Date.now() - performance.now(), calls: 0 }
    const span = new CallSpan(request, 'InferRequest', SpanKind.SERVER, model, parent)
    return span.#span.isRecording() ? span : undefined
  }

  private constructor(request: Request, name: string, kind: SpanKind, model: Servable, parent: Context, agoUs = 0) {
    this.#request = request
    const attributes = {
      'triton.model_name': model.config.name,
      'triton.model_version': request.versions.get(model),
      'triton.request_id': request.id || undefined,
    }
    this.#span = request.tracer.startSpan(name, { kind, attributes, startTime: this.#wall(msAt(agoUs)) }, parent)
    this.#context = trace.setSpan(parent, this.#span)
  }

  get carrier(): string {
    const headers = {}
    W3C.inject(this.#context, headers, defaultTextMapSetter)
    return JSON.stringify(headers)
  }

  child(model: Servable, step?: number, agoUs = 0): Span | undefined {
    const { name } = model.config
    const repeats = this.#repeats.get(step ?? name) ?? 0
    if (repeats === MOST_REPEATS || this.#request.calls === MOST_CALLS) return void this.#untraced++
    this.#repeats.set(step ?? name, repeats + 1)
    this.#request.calls++
    this.#firstChildMs = Math.min(this.#firstChildMs, performance.now())
    const child = new CallSpan(this.#request, name, SpanKind.INTERNAL, model, this.#context, agoUs)
    child.#span.setAttributes({ 'consort.step': step })
    return child
  }

  wait(kind: WaitKind | undefined, agoUs = 0): void {
    this.#compute = undefined
    if (kind === this.#wait?.kind || !this.#span.isRecording()) return
    const nowMs = msAt(agoUs)
    if (this.#wait) this.#part(this.#wait.kind, this.#wait.sinceMs, nowMs)
    this.#wait = kind && { kind, sinceMs: nowMs }
  }

  taken(rows: number, agoUs = 0): void {
    this.#compute = { startMs: msAt(agoUs) }
    this.#set({ 'consort.batch_size': rows })
  }

  placed(device: string): void {
    this.#set({ 'consort.device': device })
  }

  located(place: TensorPlace): void {
    ;(this.#tally ??= new TensorTally()).addPlace(place)
  }

  copied(copy: TensorCopy): void {
    ;(this.#tally ??= new TensorTally()).addCopy(copy)
  }

  /** A job may stand in line on its worker, so its start is worked out from the time that the worker measured. */
  ran(times: ComputeTimes, agoUs = 0): void {
    if (!this.#compute) return
    const endMs = msAt(agoUs)
    const startMs = Math.max(Math.min(endMs - totalUs(times) / 1000, this.#firstChildMs), this.#compute.startMs)
    const attributes = {
      'consort.compute_input_us': Math.round(times.inputUs),
      'consort.compute_infer_us': Math.round(times.inferUs),
      'consort.compute_output_us': Math.round(times.outputUs),
    }
    this.#compute = { startMs, endMs, attributes }
  }

  responded(error: Failure | undefined): void {
    this.#responses++
    if (error) this.#blame(error)
  }

  end(failure?: Failure, agoUs = 0): void {
    if (!this.#span.isRecording()) return
    const [wait, compute, nowMs] = [this.#wait, this.#compute, msAt(agoUs)]
    if (wait) this.#part(wait.kind, wait.sinceMs, compute?.startMs ?? nowMs)
    if (compute) this.#part('compute', compute.startMs, compute.endMs ?? nowMs, compute.attributes)
    if (failure) this.#blame(failure)
    this.#set({ 'consort.responses': this.#responses, 'consort.untraced_calls': this.#untraced || undefined })
    if (this.#tally) this.#describeTensors(this.#tally, nowMs)
    this.#span.end(this.#wall(nowMs))
  }

  /** A worker does not time its copies, so their events are at the span's end. */
  #describeTensors(tally: TensorTally, endMs: number): void {
    for (const role of ['input', 'output'] as const) {
      const places: Record<string, string> = {}
      for (const { name, place } of tally.tensors(role)) {
        const key = `consort.${role}.${name}`
        places[key] = key in places ? `${places[key]},${place}` : place
      }
      this.#set(places)
    }
    for (const { tensor, from, to, bytes, count } of tally.copies) {
      const attributes = {
        ...(tensor !== undefined && { 'consort.tensor': tensor }),
        'consort.from': from,
        'consort.to': to,
        'consort.bytes': bytes,
        'consort.count': count,
      }
      this.#span.addEvent('copy', attributes, this.#wall(endMs))
    }
  }

  /** A stream's error gets it cancelled, so the first failure is the one that tells. */
  #blame({ code, message }: Failure): void {
    if (this.#hasFailed || !this.#span.isRecording()) return
    this.#hasFailed = true
    this.#set({ 'error.type': code })
    this.#span.setStatus({ code: SpanStatusCode.ERROR, message: bounded(message) })
  }

  /** A cancelled call's work may go on after its span has ended. */
  #set(attributes: Attributes): void {
    if (this.#span.isRecording()) this.#span.setAttributes(attributes)
  }

  #part(name: string, startMs: number, endMs: number, attributes?: Attributes): void {
    const options = { startTime: this.#wall(startMs), attributes }
    this.#request.tracer.startSpan(name, options, this.#context).end(this.#wall(endMs))
  }

  #wall(monotonicMs: number): HrTime {
    return millisToHrTime(monotonicMs + this.#request.offsetMs)
  }
}

function msAt(agoUs: number): number {
  return performance.now() - agoUs / 1000
}

/** A copy, since a slice would keep all of a long text alive in the export queue. */
function bounded(text: string): string {
  return text.length > LONGEST_TEXT ? Buffer.from(text.slice(0, LONGEST_TEXT)).toString() : text
}
