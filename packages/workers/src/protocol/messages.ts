/*
 * The worker protocol: what the frames on a worker's socket mean. `consort_host` has the worker's end in Python, and
 * `operations.ts` lists what a REQUEST can ask for. A list is its length and then its items. A tensor is
 *
 *   index, data type, memory, offset, byte length, [size …]
 *
 * where the index is into the model's inputs or outputs, or into the `names` of a script's call or of its answer. Memory
 * 0 is the host's arena, and any other is a GPU's, for which `gpu/operations.ts` has the rest.
 *
 *   to a worker     words                                                                  detail
 *   RUN             job, claim, lease offset, lease bytes, model,                          [CallOptions | null …]
 *                   [window items, window bytes, [output …], [GPU output …],
 *                    [lent input …], [tensor …] …],
 *                   [model, [source …], [output …], [GPU output …] …]
 *   CANCEL          job, call
 *   CREDIT          job, call, count
 *   ANSWER          script call, flags, version, [tensor …]                                ResponseDetail
 *
 *   from a worker
 *   RESULT          job, was retried, [input ns, infer ns, output ns …],                   [ResponseDetail | null …]
 *                   [flags, [tensor …] …]
 *   ITEM            job, call, flags, [tensor …]                                           ResponseDetail
 *   CALL            script call, job, [tensor …]                                           CallDetail
 *   READ, ABORT     script call
 *
 *   both ways
 *   REQUEST         id, or 0 if it wants no reply                                          [operation, arguments]
 *   REPLY           id                                                                     { value } | { error }
 *
 * A worker starts its jobs in order, and sends each RESULT before it starts the next job. A job that was recalled has a
 * result with no steps. A call that is answered by ITEMs has an EMPTY response in the result, and its items may come
 * before the result or after it. Every ANSWER gets a READ, which frees its tensors and gives its credit.
 *
 * For an iterative model, an EMPTY response in a result may be RESCHEDULED too. The call then comes again in a later job,
 * with its sequence's id and without START. There its response is EMPTY or an error, and its ITEMs, CREDITs and CANCEL
 * still name the first job. A worker that gets a CANCEL for a rescheduled call ends the stream by itself.
 */
import { isParameterValue, isRecord, type Parameters, type Sequence } from '@consort/protocol'
import type { ComputeTimes, Window } from '@consort/scheduler'
import { DATA_TYPES, elementBytes, elementCount, isErrorCode } from '@consort/tensor'
import type { DataType, Failure, Shape, TensorRef } from '@consort/tensor'
import type { Frame } from './frames.ts'

export const [REQUEST, REPLY, RUN, CANCEL, CREDIT, ANSWER] = [1, 2, 3, 4, 5, 6] as const
export const [RESULT, ITEM, CALL, READ, ABORT] = [7, 8, 9, 10, 11] as const
const [FINAL, EMPTY, RESCHEDULED] = [1, 2, 4]

export interface WireTensor {
  readonly index: number
  readonly datatype: DataType
  /** As the model sees it: after `reshape`. */
  readonly shape: Shape
  readonly memory: number
  readonly offset: number
  readonly byteLength: number
}

/** A field at its default is left out. */
export interface CallOptions {
  readonly id?: string
  readonly parameters?: Parameters
  readonly priority?: number
  readonly timeoutUs?: number
  readonly sequence?: Sequence | undefined
  /** The W3C headers of its span, as JSON. */
  readonly trace?: string | undefined
  /** For a traced chain: its response is to have `handovers`. */
  readonly wantsHandovers?: boolean
}

export interface WireCall {
  readonly inputs: readonly WireTensor[]
  readonly outputs: readonly number[]
  /** The outputs that may stay on a GPU. The worker downloads the others. */
  readonly gpuOutputs: readonly number[]
  /** The inputs on a GPU that are the model's own until it releases them. Others must be copied before the result. */
  readonly lentInputs: readonly number[]
  readonly window: Window
  readonly options: CallOptions | undefined
}

export interface Run {
  readonly job: number
  readonly claim: number
  /** Where a worker that cannot allocate puts the tensors that it sends, in order, each at a multiple of 64 bytes. */
  readonly lease: { readonly offset: number; readonly byteLength: number }
  readonly model: number
  readonly calls: readonly WireCall[]
  /** The steps that follow, each on the outputs of the one before. */
  readonly chain: readonly WireLink[]
}

export interface WireLink extends Pick<WireCall, 'outputs' | 'gpuOutputs'> {
  readonly model: number
  readonly sources: readonly number[]
}

export interface WireFailure extends Failure {
  /** It was raised for the whole batch, so its message may quote any of the requests. The worker has logged it. */
  readonly isOfBatch?: boolean | undefined
}

export interface ResponseDetail {
  /** If the response is final, this ends the stream. Otherwise it is one of its items. */
  readonly error?: WireFailure | undefined
  readonly parameters?: Parameters | undefined
  readonly names?: readonly string[]
  /** In an answer: the tensors on a GPU that are the script's own until it releases them. */
  readonly lent?: readonly number[] | undefined
  /** From a script: the outputs that it has copied from a GPU. */
  readonly downloads?: readonly (readonly [output: number, gpu: number])[]
  /** From a chain, if its call asked: the outputs of each step but the last. */
  readonly handovers?: readonly Handover[]
}

export type Handover = readonly (readonly [output: number, byteLength: number, isOnGpu: boolean])[]

export interface WireResponse {
  readonly isFinal: boolean
  /** It is the final flag alone, or in a result stands for a stream. */
  readonly isEmpty: boolean
  readonly isRescheduled?: boolean
  readonly tensors: readonly WireTensor[]
  readonly detail?: ResponseDetail | undefined
}

export interface Result {
  readonly job: number
  /** One for each step that ran. */
  readonly steps: readonly ComputeTimes[]
  readonly responses: readonly WireResponse[]
}

/** In place of the job, in a call that a script makes while it has none, and in the request for its lease. */
export const NO_JOB = 0

export interface CallDetail {
  readonly model: string
  /** -1 is the highest. */
  readonly version: number
  readonly names: readonly string[]
  /** None means all. */
  readonly outputs: readonly string[]
  readonly options?: CallOptions
  /** Which request of the job it is for, if the script knows. */
  readonly member?: number | undefined
  /** It comes from a thread of the model's own, so its job is only a guess among those that are running. */
  readonly isUnowned?: boolean
  /** The script takes any number of responses. */
  readonly streams?: boolean
  /** Its outputs may stay on a GPU. */
  readonly keepsOnGpu?: boolean
}

/** Where a worker is to read a tensor that the coordinator holds. */
export function toWireTensor(index: number, { datatype, shape, block }: TensorRef, isOnGpu: boolean): WireTensor {
  const memory = isOnGpu ? block.gpuMemory!.id : 0
  const offset = isOnGpu ? block.offset : block.hostOffset
  return { index, datatype, shape, memory, offset, byteLength: block.byteLength }
}

export function encodeRun({ job, claim, lease, model, calls, chain }: Run): Frame {
  const words = [job, claim, lease.offset, lease.byteLength, model, calls.length]
  for (const { window, outputs, gpuOutputs, lentInputs, inputs } of calls) {
    words.push(window.items, window.bytes)
    putNumbers(words, outputs)
    putNumbers(words, gpuOutputs)
    putNumbers(words, lentInputs)
    putTensors(words, inputs)
  }
  words.push(chain.length)
  for (const { model, sources, outputs, gpuOutputs } of chain) {
    words.push(model)
    putNumbers(words, sources)
    putNumbers(words, outputs)
    putNumbers(words, gpuOutputs)
  }
  const hasOptions = calls.some(({ options }) => options)
  return { kind: RUN, words, detail: hasOptions ? calls.map(({ options }) => options ?? null) : undefined }
}

export function decodeRun({ words, detail }: Frame): Run {
  const reader = new WordReader(words)
  return {
    job: reader.next(),
    claim: reader.next(),
    lease: { offset: reader.next(), byteLength: reader.next() },
    model: reader.next(),
    calls: reader.list((at) => ({
      window: { items: reader.next(), bytes: reader.next() },
      outputs: reader.numbers(),
      gpuOutputs: reader.numbers(),
      lentInputs: reader.numbers(),
      inputs: reader.tensors(),
      options: (detail as (CallOptions | null)[] | undefined)?.[at] ?? undefined,
    })),
    chain: reader.list(() => ({
      model: reader.next(),
      sources: reader.numbers(),
      outputs: reader.numbers(),
      gpuOutputs: reader.numbers(),
    })),
  }
}

export function encodeResult({ job, steps, responses }: Result): Frame {
  const words = [job, steps[0]?.wasRetried ? 1 : 0, steps.length]
  for (const { inputUs, inferUs, outputUs } of steps) words.push(inputUs * 1000, inferUs * 1000, outputUs * 1000)
  words.push(responses.length)
  for (const response of responses) {
    words.push(flagsOf(response))
    putTensors(words, response.tensors)
  }
  const hasDetail = responses.some(({ detail }) => detail)
  return { kind: RESULT, words, detail: hasDetail ? responses.map(({ detail }) => detail ?? null) : undefined }
}

export function decodeResult({ words, detail }: Frame): Result {
  const reader = new WordReader(words)
  const job = reader.next()
  const wasRetried = reader.next() === 1
  const us = (): number => reader.next() / 1000
  return {
    job,
    steps: reader.list(() => ({ inputUs: us(), inferUs: us(), outputUs: us(), wasRetried })),
    responses: reader.list((at) => reader.response(reader.next(), (detail as unknown[] | undefined)?.[at])),
  }
}

export function encodeItem(job: number, call: number, response: WireResponse): Frame {
  return { kind: ITEM, words: putTensors([job, call, flagsOf(response)], response.tensors), detail: response.detail }
}

export function decodeItem({ words, detail }: Frame): { job: number; call: number; response: WireResponse } {
  const reader = new WordReader(words)
  return { job: reader.next(), call: reader.next(), response: reader.response(reader.next(), detail) }
}

export function encodeCall(call: number, job: number, inputs: readonly WireTensor[], detail: CallDetail): Frame {
  return { kind: CALL, words: putTensors([call, job], inputs), detail }
}

export function decodeCall({ words, detail }: Frame) {
  const reader = new WordReader(words)
  const call = { call: reader.next(), job: reader.next(), inputs: reader.tensors(), detail: detail as CallDetail }
  const { model, version, names, outputs, options = {}, member = 0 } = call.detail
  const hasNames = names.every(isText) && outputs.every(isText) && call.inputs.every(({ index }) => index in names)
  check(isText(model) && isWhole(version) && hasNames && Number.isInteger(member) && areSound(options), 'call')
  return call
}

export function encodeAnswer(call: number, version: number, response: WireResponse): Frame {
  const words = putTensors([call, flagsOf(response), version], response.tensors)
  return { kind: ANSWER, words, detail: response.detail }
}

export function decodeAnswer({ words, detail }: Frame): { call: number; version: number; response: WireResponse } {
  const reader = new WordReader(words)
  const [call, flags, version] = [reader.next(), reader.next(), reader.next()]
  return { call, version, response: reader.response(flags, detail) }
}

function flagsOf({ isFinal, isEmpty, isRescheduled }: WireResponse): number {
  return (isFinal ? FINAL : 0) | (isEmpty ? EMPTY : 0) | (isRescheduled ? RESCHEDULED : 0)
}

function putNumbers(words: number[], numbers: readonly number[]): void {
  words.push(numbers.length)
  for (const number of numbers) words.push(number)
}

function putTensors(words: number[], tensors: readonly WireTensor[]): number[] {
  words.push(tensors.length)
  for (const { index, datatype, memory, offset, byteLength, shape } of tensors) {
    words.push(index, DATA_TYPES.indexOf(datatype), memory, offset, byteLength)
    putNumbers(words, shape)
  }
  return words
}

/**
 * A model's code can write anything to its socket. What is used only later, where an error would end the server or fail
 * somebody else, is checked as it is read. Jobs and offsets are checked where they are looked up.
 */
class WordReader {
  readonly #words: readonly number[]
  #at = 0

  constructor(words: readonly number[]) {
    this.#words = words
  }

  next(): number {
    check(this.#at < this.#words.length, 'length')
    return this.#words[this.#at++]!
  }

  list<T>(readOne: (at: number) => T): T[] {
    const items: T[] = []
    for (let at = 0, count = this.next(); at < count; at++) items.push(readOne(at))
    return items
  }

  numbers(): number[] {
    const end = this.next() + this.#at
    check(end <= this.#words.length, 'length')
    return this.#words.slice(this.#at, (this.#at = end))
  }

  tensors(): WireTensor[] {
    return this.list(() => {
      const index = this.next()
      const datatype = DATA_TYPES[this.next()]!
      const memory = this.next()
      const offset = this.next()
      const byteLength = this.next()
      const shape = this.numbers()
      check(datatype !== undefined && canHold(byteLength, datatype, elementCount(shape)), 'tensor')
      check(memory === 0 || (datatype !== 'BYTES' && byteLength > 0), 'tensor')
      return { index, datatype, shape, memory, offset, byteLength }
    })
  }

  response(flags: number, given: unknown): WireResponse {
    const detail = (given ?? undefined) as ResponseDetail | undefined
    const { error, parameters = {}, downloads } = detail ?? NO_DETAIL
    const hasSoundError = error === undefined || (isErrorCode(error.code) && isText(error.message))
    check(detail === undefined || (hasSoundError && areSound({ parameters })), 'response')
    check(downloads === undefined || (Array.isArray(downloads) && downloads.every(isPairOfIndices)), 'response')
    const response = { isFinal: (flags & FINAL) !== 0, isEmpty: (flags & EMPTY) !== 0, tensors: this.tensors(), detail }
    return flags & RESCHEDULED ? { ...response, isRescheduled: true } : response
  }
}

const NO_DETAIL: ResponseDetail = { parameters: {} }

/** Strings are not read here. Each has at least its length, and whoever takes them apart counts them. */
function canHold(byteLength: number, datatype: DataType, count: number): boolean {
  if (datatype !== 'BYTES') return byteLength === count * elementBytes(datatype)
  return count === 0 ? byteLength === 0 : byteLength >= 4 * count
}

function areSound({ id = '', parameters = {}, priority = 0, timeoutUs = 0, sequence }: CallOptions): boolean {
  const hasCounts = [priority, timeoutUs].every((count) => isWhole(count) && count >= 0)
  const hasSoundSequence = sequence === undefined || isText(sequence.id) || isWhole(sequence.id)
  const hasSoundParameters = isRecord(parameters) && Object.values(parameters).every(isParameterValue)
  return isText(id) && hasCounts && hasSoundSequence && hasSoundParameters
}

function isPairOfIndices(value: unknown): boolean {
  return Array.isArray(value) && value.length === 2 && value.every((index) => Number.isInteger(index) && index >= 0)
}

function isText(value: unknown): boolean {
  return typeof value === 'string'
}

function isWhole(value: unknown): boolean {
  return typeof value === 'bigint' || Number.isInteger(value)
}

function check(isSound: boolean, part: string): void {
  if (!isSound) throw new Error(`its ${part} is malformed`)
}
