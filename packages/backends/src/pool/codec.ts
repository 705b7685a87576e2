// Jobs, reports and items to and from flat arrays. A list is its length and then its items.
import { isFailure } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { Descriptors, Item, JobMessage, Report } from './messages.ts'

export type Flat = unknown[]

/** Starts an item, where a report has its slot. */
const ITEM = -1

export function writeJob(flat: Flat, { slot, serial, model, calls, windows, mayMerge, onward }: JobMessage): void {
  flat.push(slot, serial, model, calls.length)
  for (const { inputs, outputs, options } of calls) {
    writeTensors(flat, inputs)
    flat.push(outputs.length, ...outputs, options)
  }
  flat.push(windows.length)
  for (const { items, bytes } of windows) flat.push(items, bytes)
  flat.push(Number(mayMerge), onward.length)
  for (const { model, sources, outputs } of onward) {
    flat.push(model, sources.length, ...sources, outputs.length, ...outputs)
  }
}

export function readJobs(flat: Flat): JobMessage[] {
  const reader = new Reader(flat)
  const jobs: JobMessage[] = []
  while (!reader.done) {
    jobs.push({
      slot: reader.next(),
      serial: reader.next(),
      model: reader.next(),
      calls: reader.list(() => ({ inputs: reader.tensors(), outputs: reader.numbers(), options: reader.next() })),
      windows: reader.list(() => ({ items: reader.next(), bytes: reader.next() })),
      mayMerge: reader.next() === 1,
      onward: reader.list(() => ({ model: reader.next(), sources: reader.numbers(), outputs: reader.numbers() })),
    })
  }
  return jobs
}

export function writeReport({ slot, steps, outcomes }: Report): Flat {
  const flat: Flat = [slot, steps[0]?.isEstimate ? 1 : 0, steps.length]
  for (const { inputUs, inferUs, outputUs } of steps) flat.push(inputUs, inferUs, outputUs)
  flat.push(outcomes.length)
  for (const outcome of outcomes) writeOutcome(flat, outcome)
  return flat
}

export function readReport(flat: Flat): Report {
  const reader = new Reader(flat)
  const slot = reader.next()
  const isEstimate = reader.next() === 1
  return {
    slot,
    steps: reader.list(() => ({ inputUs: reader.next(), inferUs: reader.next(), outputUs: reader.next(), isEstimate })),
    outcomes: reader.list(() => reader.outcome()),
  }
}

export function writeItem({ slot, call, outcome, final }: Item): Flat {
  const flat: Flat = [ITEM, slot, call, final]
  if (outcome) writeOutcome(flat, outcome)
  return flat
}

export function isItem(flat: Flat): boolean {
  return flat[0] === ITEM
}

export function readItem(flat: Flat): Item {
  const reader = new Reader(flat)
  reader.next()
  return {
    slot: reader.next(),
    call: reader.next(),
    final: reader.next(),
    outcome: reader.done ? undefined : reader.outcome(),
  }
}

function writeOutcome(flat: Flat, outcome: Descriptors | Failure): void {
  flat.push(isFailure(outcome) ? outcome : undefined)
  if (!isFailure(outcome)) writeTensors(flat, outcome)
}

function writeTensors(flat: Flat, tensors: Descriptors): void {
  flat.push(tensors.length)
  for (const tensor of tensors) {
    flat.push(tensor?.block.store.file)
    if (tensor) flat.push(tensor.block.offset, tensor.block.byteLength, tensor.shape.length, ...tensor.shape)
  }
}

class Reader {
  readonly #flat: Flat
  #at = 0

  constructor(flat: Flat) {
    this.#flat = flat
  }

  get done(): boolean {
    return this.#at === this.#flat.length
  }

  next<T = number>(): T {
    return this.#flat[this.#at++] as T
  }

  numbers(): number[] {
    const length = this.next()
    return this.#flat.slice(this.#at, (this.#at += length)) as number[]
  }

  list<T>(readOne: () => T): T[] {
    const items = new Array<T>(this.next())
    for (let index = 0; index < items.length; index++) items[index] = readOne()
    return items
  }

  outcome(): Descriptors | Failure {
    return this.next<Failure | undefined>() ?? this.tensors()
  }

  tensors(): Descriptors {
    return this.list(() => {
      const file = this.next<number | undefined>()
      if (file === undefined) return undefined
      return { block: { store: { file }, offset: this.next(), byteLength: this.next() }, shape: this.numbers() }
    })
  }
}
