// A job on a thread: a step, a chain of steps, or a stream for each call.
import { CANCELLED, checkInputs, isFailure, NO_COMPUTE, rowsOf, toInnerForm, toOuterForm } from '@consort/scheduler'
import type { ComputeTimes } from '@consort/scheduler'
import { toFailure } from '@consort/tensor'
import type { Frame } from '../protocol/frames.ts'
import {
  encodeItem,
  type Handover,
  type Result,
  type Run,
  type WireFailure,
  type WireResponse,
  type WireTensor,
} from '../protocol/messages.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { GpuBytes, type Bytes, type GpuAllocator } from './gpu-memory.ts'
import type { Instance, InstanceCall, Send, Value, Values } from './instance.ts'
import { Pacer } from './pacer.ts'
import type { OpenRequest } from './requests.ts'
import { StepRun, type StepContext } from './step-run.ts'

const EMPTY: WireResponse = { isFinal: true, isEmpty: true, tensors: [] }
const MAX_TEXT_CHARACTERS = 16 * 1024

export interface Started {
  readonly instance: Instance<Bytes>
  readonly spec: ModelSpec
}

export interface JobContext extends StepContext {
  attachGpu(): Promise<GpuAllocator>
  readonly models: ReadonlyMap<number, Started>
  send(frame: Frame): void
}

/**
 * Runs a job's first step and goes on along its chain. At anything unusual it stops early, and the coordinator takes
 * the next step the ordinary way, with the ordinary errors.
 */
export async function runJob(run: Run, requests: readonly OpenRequest[], context: JobContext): Promise<Result> {
  const { claims, models } = context
  const { job, claim } = run
  // The inputs of a job that was recalled may belong to another request by now.
  if (!claims.startStep(claim)) return { job, steps: [], responses: [] }

  try {
    if (!context.gpuAllocator && needsGpuArena(run)) context.gpuAllocator = await context.attachGpu()
  } catch (error) {
    const failure = { ...toFailure(error), code: 'UNAVAILABLE' } as const
    return { job, steps: [NO_COMPUTE], responses: run.calls.map(() => responseOf(failure, true)) }
  }

  let step = new StepRun(context, claim)
  let model = models.get(run.model)!
  const calls = run.calls.map(({ inputs, outputs, gpuOutputs, options }, at): InstanceCall<Bytes> => {
    return { inputs: viewInputs(inputs, context), outputs, gpuOutputs, options, request: requests[at]! }
  })
  if (model.spec.decoupled) {
    await Promise.all(calls.map((call, at) => runStream(run, at, call, model, step, context)))
    return { job, steps: [step.times()], responses: calls.map(() => EMPTY) }
  }

  const steps: ComputeTimes[] = []
  const handovers: Handover[] | undefined = calls[0]!.options?.wantsHandovers ? [] : undefined
  const rows = rowsOf(model.spec, calls[0]!.inputs)
  let results = await model.instance.run(calls, step)
  for (const link of run.chain) {
    const next = models.get(link.model)!
    const inputs = isFailure(results[0]!) ? undefined : handOver(model.spec, results[0]!, next.spec, link.sources)
    if (!inputs || rowsOf(next.spec, inputs) !== rows || !claims.startStep(claim)) break
    handovers?.push(describeHandover(results[0] as Values<Bytes>))
    const previous = step
    steps.push(previous.times())
    step = new StepRun(context, claim)
    model = next
    results = await next.instance.run(
      [{ inputs, outputs: link.outputs, gpuOutputs: link.gpuOutputs, options: undefined, request: requests[0]! }],
      step,
    )
    previous.free()
  }

  const responses = results.map((result) =>
    responseOf(isFailure(result) ? result : step.store(model.spec, result), true),
  )
  if (handovers) responses[0] = { ...responses[0]!, detail: { ...responses[0]!.detail, handovers } }
  step.free()
  steps.push(step.times())
  return { job, steps, responses }
}

/** A model may quote a client's input, and a frame has a limit. */
export function shortened(text: string): string {
  const [half, excess] = [MAX_TEXT_CHARACTERS / 2, text.length - MAX_TEXT_CHARACTERS]
  return excess > 0 ? `${text.slice(0, half)} [${excess} characters left out] ${text.slice(-half)}` : text
}

function needsGpuArena({ calls, chain }: Run): boolean {
  for (const { gpuOutputs, inputs } of calls) if (gpuOutputs.length > 0 || inputs.some(isOnGpu)) return true
  return chain.some(({ gpuOutputs }) => gpuOutputs.length > 0)
}

function isOnGpu({ memory }: WireTensor): boolean {
  return memory !== 0
}

function viewInputs(tensors: readonly WireTensor[], { allocator, gpuAllocator }: StepContext): Values<Bytes> {
  const inputs: Value<Bytes>[] = []
  for (const { index, datatype, shape, memory, offset, byteLength } of tensors) {
    inputs[index] = { datatype, shape, bytes: (memory === 0 ? allocator : gpuAllocator!).view(offset, byteLength) }
  }
  return inputs
}

/** One step's outputs as the next one's inputs, if both configs allow them. */
function handOver(
  from: ModelSpec,
  outputs: Values<Bytes>,
  to: ModelSpec,
  sources: readonly number[],
): Values<Bytes> | undefined {
  try {
    const inputs = sources.map((source) => outputs[source] && toOuterForm(from, from.outputs[source]!, outputs[source]))
    return checkInputs(to, inputs)
      ? undefined
      : inputs.map((input, at) => input && toInnerForm(to, to.inputs[at]!, input))
  } catch {
    return undefined
  }
}

function describeHandover(outputs: Values<Bytes>): Handover {
  return outputs.flatMap((output, index) =>
    output ? [[index, output.bytes.length, output.bytes instanceof GpuBytes] as const] : [],
  )
}

async function runStream(
  { job, calls }: Run,
  at: number,
  call: InstanceCall<Bytes>,
  { instance, spec }: Started,
  step: StepRun,
  context: JobContext,
): Promise<void> {
  const pacer = (call.request.producer = new Pacer(calls[at]!.window))
  const cancellation = () => (call.request.isCancelled ? CANCELLED : undefined)
  let hasEnded = false
  const send: Send = (outputs, isFinal) => {
    const tensors = cancellation() ?? step.store(spec, outputs)
    if (isFailure(tensors)) return tensors
    context.send(encodeItem(job, at, responseOf(tensors, (hasEnded = isFinal))))
    return isFinal
      ? undefined
      : pacer.sent(tensors.reduce((sum, { byteLength }) => sum + byteLength, 0))?.then(cancellation)
  }
  const failure = cancellation() ?? (await instance.stream!(call, step, send))
  if (!hasEnded) context.send(encodeItem(job, at, failure ? responseOf(failure, true) : EMPTY))
}

function responseOf(outcome: readonly WireTensor[] | WireFailure, isFinal: boolean): WireResponse {
  if (!isFailure(outcome)) return { isFinal, isEmpty: false, tensors: outcome }
  const { code, message, isOfBatch }: WireFailure = outcome
  const error = { code, message: shortened(message), ...(isOfBatch && { isOfBatch }) }
  return { isFinal, isEmpty: false, tensors: [], detail: { error } }
}
