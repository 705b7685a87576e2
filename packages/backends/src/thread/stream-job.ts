import type { MessagePort } from 'node:worker_threads'
import { CANCELLED, isFailure } from '@consort/scheduler'
import { writeItem } from '../pool/codec.ts'
import type { Descriptors, Item, JobMessage, Report } from '../pool/messages.ts'
import { store, viewInputs } from './blocks.ts'
import { Stopwatch, type Send } from './instance.ts'
import type { JobContext } from './job.ts'
import { Pacer } from './pacer.ts'
import type { OpenRequest } from './requests.ts'
import { streamStep } from './step.ts'

/** Runs a decoupled model's job: a stream for each call, all at once. Every one has ended when the job is reported. */
export async function runStreamJob(
  { slot, model: id, calls, windows }: JobMessage,
  requests: readonly OpenRequest[],
  { allocator, claims, models }: JobContext,
  port: MessagePort,
): Promise<Report> {
  if (Atomics.sub(claims, slot, 1) <= 0) return { slot, steps: [], outcomes: [] }
  const model = models.get(id)!
  const stopwatch = new Stopwatch()

  const streams = calls.map(async ({ inputs, outputs, options }, call) => {
    const request = requests[call]!
    const pacer = (request.producer = new Pacer(windows[call]!))
    const post = (outcome: Item['outcome'], final: boolean): void =>
      port.postMessage(writeItem({ slot, call, outcome, final }))
    const verdict = () => (request.isCancelled ? CANCELLED : undefined)
    let hasEnded = false

    const send: Send = (values, final) => {
      const stored = verdict() ?? store(model.config, values, allocator)
      if (isFailure(stored)) return stored
      post(stored, (hasEnded = final))
      return final ? undefined : pacer.sent(byteLengthOf(stored))?.then(verdict)
    }
    const views = viewInputs(model.config, inputs, allocator)
    const failure =
      verdict() ?? (await streamStep(model, { inputs: views, outputs, options, request }, stopwatch, send))
    if (!hasEnded) post(failure, true)
  })
  await Promise.all(streams)
  return { slot, steps: [stopwatch.stop()], outcomes: [] }
}

function byteLengthOf(tensors: Descriptors): number {
  return tensors.reduce((sum, tensor) => sum + (tensor?.block.byteLength ?? 0), 0)
}
