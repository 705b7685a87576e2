/*
 * All that crosses between the coordinator and a Python process. `consort_host/protocol.py` is the other end.
 *
 *   fd 0     closes when the server or the process is gone, and its whole process group then ends at once
 *   fd 1, 2  go to the log, line by line
 *   fd 3     the control channel, a socket: one JSON array a line, its kind first
 *   fd 4     the region, an unlinked file in shared memory that every Python process and worker thread can read
 *   fd 5     the shelf, a small file of this process's own for results that it has not sent yet
 *   fd 6     on Windows only, the half of the control channel that Python writes; CONSORT_WRITE_FD says so
 *
 * The coordinator owns the region. Each job comes with a lease, a range that the process fills from the front with the
 * tensors that it sends, so it usually allocates without a round trip. The tensors of one message lie in one lease, in
 * order, each at the next multiple of 64 bytes. Whatever is left of the lease goes back when the job ends,
 * which is once it has given its result and none of its streams is open. A stream is a request that is answered by
 * sends, and is named by its job and its place in it. It opens with the first message about it.
 */
import { parseJson, stringifyJson } from '@consort/protocol'
import type { DataType, ErrorCode, LogLevel, Shape } from '@consort/tensor'
import type { ControlRequest } from '../pool/runner.ts'
import { checkForm } from './form.ts'

export type WireTensor = readonly [name: string, datatype: DataType, shape: Shape, offset: number, byteLength: number]
export type WireLease = readonly [offset: number, byteLength: number]

export interface WireFailure {
  readonly code: ErrorCode
  readonly message: string
}

export interface WireResponse {
  readonly outputs: readonly WireTensor[]
  readonly parameters?: Readonly<Record<string, unknown>> | undefined
}

/** What a streamed call hears before any failure. */
export interface WireItem extends WireResponse {
  /** Left out of the last. */
  readonly more?: true | undefined
  readonly error?: WireFailure | undefined
}

export type WireCredit = readonly [job: number, request: number, count: number]

/** A field at its default (empty, or 0) may be left out. */
export interface WireRequest {
  readonly inputs: readonly WireTensor[]
  /** In a call from the model, none means all. */
  readonly outputs: readonly string[]
  readonly id?: string
  readonly parameters?: Readonly<Record<string, unknown>>
  readonly correlation_id?: string | number | bigint
  /** 1 starts a sequence and 2 ends it. */
  readonly flags?: number
  readonly timeout?: number
  /** For a request that is traced: what `get_context` gives. */
  readonly trace?: string
  /** In a call that was passed the trace of one of its job's requests: which one. */
  readonly member?: number
  /** In a call from a thread of the model's own: the job named is only a guess among those that are running. */
  readonly unowned?: boolean
  /** In a call that takes any number of responses. */
  readonly streams?: boolean
  /** For a decoupled model: how much it may have sent without credit before it waits. */
  readonly window?: readonly [items: number, bytes: number]
}

export interface Opened {
  /** The config as `auto_complete_config` left it, or null if that was not called. */
  readonly config: Readonly<Record<string, unknown>> | null
  readonly is_async: boolean
  readonly has_is_ready: boolean
}

export interface WireFamily {
  readonly name: string
  readonly help: string
  readonly kind: 'counter' | 'gauge' | 'histogram'
}

export interface WireSeries {
  /** Sorted by name. */
  readonly labels: readonly (readonly [name: string, value: string])[]
  readonly buckets: readonly number[] | null
}

/** The process numbers the custom families and series that it holds. */
export type MetricQuestion =
  | readonly ['family', id: number, WireFamily]
  | readonly ['series', id: number, family: number, WireSeries]
  | readonly ['value', series: number]

/** Its numbers are text, which can be infinite. A histogram's buckets are those that it has, whatever was asked for. */
export interface WireMeasure {
  readonly value?: string
  readonly buckets?: readonly string[] | undefined
  readonly error?: string
}

/** `amount` adds to the value or a histogram's sum, unless it `replaces` the value. `counts` add to the buckets. */
export type MetricUpdate = readonly [
  series: number,
  replaces: boolean,
  amount: number,
  counts: readonly number[] | null,
]

/** The coordinator numbers jobs and tasks, and the process its own calls. No number is used twice. See also `writeExecute`. */
export type ToPython =
  /** Imports the model. `config` is for `auto_complete_config`, or null if that is off. Done with an `Opened`. */
  | readonly ['open', task: number, { path: string; model_directory: string; config: unknown }]
  /** `args` are the model's. It runs up to `concurrency` jobs at once, and starts them in order. */
  | readonly [
      'initialize',
      task: number,
      args: Readonly<Record<string, string>>,
      concurrency: number,
      isDecoupled: boolean,
      mappableRegionBytes: number,
      shelfBytes: number,
    ]
  /** Done with what `is_ready` says, even while a job is running. */
  | readonly ['ready', task: number]
  | readonly ['finalize', task: number]
  /** If the job has not started, it is skipped. */
  | readonly ['recall', job: number]
  /** Turns `is_cancelled` true for one request of the job, if the job has not ended. */
  | readonly ['cancel', job: number, request: number]
  /** For each stream's oldest sends. */
  | readonly ['credit', credits: readonly WireCredit[]]
  | readonly ['echo']
  | readonly ['measure', call: number, WireMeasure]
  /** Whether the model is ready, if that was the question. */
  | readonly ['controlled', call: number, boolean | WireFailure]
  | readonly ['lease', call: number, WireLease | WireFailure]
  /** The tensors of a response stay valid until the process says that it has read them. */
  | readonly ['answer', call: number, WireItem | WireFailure]

export type FromPython =
  | readonly ['done', task: number, value: unknown]
  | readonly ['failed', task: number, message: string]
  /** Sent or shelved before the next job starts, so that the coordinator knows which one a dead process was running. */
  | readonly [
      'result',
      job: number,
      timesUs: readonly [input: number, infer: number, output: number],
      /** Null for a stream, whether open or ended. */
      outcomes: readonly (WireResponse | WireFailure | null)[],
    ]
  | readonly ['send', job: number, request: number, WireResponse | WireFailure, final: boolean]
  /** Ends a stream with a failure, or with the final flag alone. */
  | readonly ['end', job: number, request: number, WireFailure | null]
  | readonly ['skipped', job: number]
  /** Gives up the job's lease, even if no other can be had, for one of at least this size. */
  | readonly ['grow', call: number, job: number, byteLength: number]
  /** -1 is the highest version. The answer may come after the job has ended. */
  | readonly ['infer', call: number, job: number, model: string, version: number, request: WireRequest]
  /** For the call's oldest unread response. */
  | readonly ['read', call: number]
  | readonly ['abort', call: number]
  /** The next piece of a file, for the load that is to follow. */
  | readonly ['file', call: number, path: string, base64: string]
  | readonly ['control', call: number, ControlRequest]
  /** Comes straight back, to wake the thread that reads. */
  | readonly ['echo']
  | readonly ['metric', call: number, MetricQuestion]
  | readonly ['metrics', updates: readonly MetricUpdate[], released: readonly number[]]
  | readonly ['log', level: LogLevel, message: string]

// Plain JSON has no NaN and no 64-bit integers. Only parameters and ids can hold them, so the exact codec is rarely needed.
const MAY_NEED_EXACT = /NaN|Infinity|\d{16}/

export function readMessage(line: string): FromPython {
  return checkForm((MAY_NEED_EXACT.test(line) ? parseJson(Buffer.from(line)) : JSON.parse(line)) as FromPython)
}

/** Throws at the first line that is no message, after `onMessage` has had those before it. */
export function readMessages(lines: string, onMessage: (message: FromPython) => void): void {
  const messages = lines.includes('\n') && readTogether(lines)
  if (messages) for (const message of messages) onMessage(checkForm(message))
  else for (const line of lines.split('\n')) onMessage(readMessage(line))
}

/** One call of the parser costs about as much as one message does. */
function readTogether(lines: string): FromPython[] | undefined {
  try {
    return MAY_NEED_EXACT.test(lines) ? undefined : (JSON.parse(`[${lines.replaceAll('\n', ',')}]`) as FromPython[])
  } catch {
    return undefined
  }
}

export function writeMessage(message: ToPython): string {
  const isPlain = message[0] === 'answer' ? !(message[2] as WireResponse).parameters : message[0] !== 'open'
  return `${isPlain ? JSON.stringify(message) : stringifyJson(message)}\n`
}

/** `['execute', job, lease, requests]`, from the JSON of its `WireRequest`s. */
export function writeExecute(job: number, lease: WireLease, requests: string): string {
  return `["execute",${job},[${lease[0]},${lease[1]}],[${requests}]]\n`
}
