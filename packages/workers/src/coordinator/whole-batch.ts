// A job for a Python process that takes whole batches. The coordinator joins its calls into one, and splits the answer.
import type { ModelConfig } from '@consort/config'
import { NO_OPTIONS } from '@consort/protocol'
import { addTimes, BATCH_ERROR, CANCELLED, Copies, isFailure, lossOf, NO_COMPUTE } from '@consort/scheduler'
import { rowsOf, toInnerForm, toOuterForm, type Outcome } from '@consort/scheduler'
import { ConsortError, releaseAll, toFailure, type Failure, type TensorList, type TensorRef } from '@consort/tensor'
import type { Member } from '../batch/assembler.ts'
import { BlockAssembler } from '../batch/block-assembler.ts'
import { warningOfBatch } from '../batch/failures.ts'
import { checkStrings, joinInputs } from '../batch/join.ts'
import { splitOutputs, wantedBy } from '../batch/split.ts'
import { specOf, type ModelSpec } from '../protocol/operations.ts'
import type { JobHandle, JobResult, JobStep, Work, WorkerLink } from './contracts.ts'
import type { Environment } from './environment.ts'
import { checkedOutput } from './outputs.ts'

/** What it needs of its worker's connection. `add` is for a job that is sent as it is. */
export interface BatchLink extends Pick<WorkerLink, 'add' | 'flush'> {
  readonly environment: Environment
  readonly hasEnded: boolean
}

const forms = new WeakMap<ModelConfig, { spec: ModelSpec; whole: ModelConfig }>()

export class WholeBatchJob implements JobHandle {
  /** It never rejects, and comes even if the process ends. */
  readonly result: Promise<JobResult>
  readonly #link: BatchLink
  readonly #work: Work
  readonly #step: JobStep
  readonly #spec: ModelSpec
  readonly #whole: ModelConfig
  #sent: { readonly job: JobHandle; giveUp(): void } | undefined
  #state: 'waiting' | 'recalled' | 'started' = 'waiting'
  #times = NO_COMPUTE

  constructor(link: BatchLink, work: Work, step: JobStep) {
    if (!forms.has(step.config)) forms.set(step.config, { spec: specOf(step.config), whole: wholeForm(step.config) })
    const form = forms.get(step.config)!
    this.#link = link
    this.#work = work
    this.#step = step
    this.#spec = form.spec
    this.#whole = form.whole
    this.result = this.#run()
  }

  get started(): number {
    return this.#state === 'started' ? 1 : (this.#sent?.job.started ?? 0)
  }

  recall(isAbandoned: boolean): number {
    if (this.#state === 'waiting') this.#state = this.#sent?.job.recall(isAbandoned) ? 'started' : 'recalled'
    return this.#state === 'started' ? 1 : 0
  }

  cancel(): void {}

  /** For when its process has ended. */
  end(): void {
    this.#sent?.giveUp()
  }

  async #run(): Promise<JobResult> {
    const { calls, mixesClients } = this.#work
    const { name, sequence } = this.#step.config
    const together = await this.#runTogether(calls)
    if (this.#state === 'recalled') return { steps: [], outcomes: [] }
    if (!isFailure(together)) return { steps: [this.#times], outcomes: together }
    // A stateful model may have changed its state already, so its requests cannot go again.
    if (calls.length === 1 || sequence || this.#link.hasEnded) {
      const failure = mixesClients ? { code: together.code, message: `model '${name}': ${BATCH_ERROR}` } : together
      if (mixesClients && !this.#link.hasEnded) this.#link.environment.log.error({ model: name }, together.message)
      return { steps: [this.#times], outcomes: calls.map(() => failure) }
    }
    const outcomes: Outcome[] = []
    for (const call of calls) {
      const alone = this.#work.abandoned || this.#link.hasEnded ? CANCELLED : await this.#runTogether([call])
      outcomes.push(isFailure(alone) ? alone : alone[0]!)
    }
    const isModels = together.code !== 'UNAVAILABLE' && !outcomes.some(isFailure)
    const warning = isModels && warningOfBatch(this.#spec, together.message)
    if (warning) this.#link.environment.log.warn({ model: name }, warning)
    return { steps: [{ ...this.#times, wasRetried: true }], outcomes }
  }

  /** The calls' inputs are read before the first `await`, since a recall hands them back at once. */
  async #runTogether(calls: Work['calls']): Promise<TensorList[] | Failure> {
    const { config, gpus } = this.#step
    const { file, scheduler } = this.#link.environment
    const assembler = new BlockAssembler(file.arena, new Copies(scheduler, calls[0]!.span))
    let outputs: TensorList = []
    try {
      const members = calls.map(({ inputs, outputs }): Member<TensorRef> => {
        const formOf = (input: TensorRef, at: number) =>
          assembler.asReadOn(gpus, toInnerForm(config, config.inputs[at]!, input))
        return { inputs: inputs.map((input, at) => input && formOf(input, at)), outputs }
      })
      const inputs = joinInputs(this.#spec, members, assembler)
      await assembler.filled()
      const outcome = await this.#send(inputs, calls)
      if (isFailure(outcome)) return outcome
      this.#check((outputs = outcome))
      const results = splitOutputs(this.#spec, members, inputs, outputs, assembler).map((tensors, call) =>
        tensors.map((tensor, at) => tensor && this.#toOuterForm(at, tensor, rowsOf(config, calls[call]!.inputs))),
      )
      await assembler.filled()
      for (const tensor of results.flat()) tensor?.block.retain()
      return results
    } catch (error) {
      const { code, message } = toFailure(error)
      return { code, message: `model '${config.name}' failed: ${message}` }
    } finally {
      if (this.#state === 'waiting') this.#state = 'started'
      assembler.release()
      releaseAll(outputs)
    }
  }

  #send(inputs: TensorList, calls: Work['calls']): Promise<Outcome> | Failure {
    if (this.#state === 'recalled' || this.#link.hasEnded) return CANCELLED
    const lost = inputs.find((input) => input?.block.isLost)
    if (lost) return lossOf(lost.block.gpuMemory!)
    const gpuOutputs = [...new Set(calls.flatMap((call) => call.gpuOutputs ?? []))]
    const span = calls.length === 1 ? calls[0]!.span : undefined
    const call = { inputs, outputs: wantedBy(calls), gpuOutputs, options: NO_OPTIONS, span, isFromScript: false }
    const { id, gpus } = this.#step
    const step = { id, gpus, config: this.#whole, runsCode: true, isLenient: false, isUnchecked: true }
    return new Promise((resolve) => {
      const job = this.#link.add(
        { ...PLAIN_WORK, calls: [call] },
        [step],
        ({ steps: [times], outcomes: [outcome] }) => {
          if (times) [this.#state, this.#times] = ['started', addTimes(this.#times, times)]
          this.#sent = undefined
          resolve(outcome ?? CANCELLED)
        },
      )
      this.#sent = { job, giveUp: () => resolve(CANCELLED) }
      this.#link.flush()
    })
  }

  /** Triton does not hold a PyTorch model to its outputs' `dims`, so many configs have wrong ones. */
  #toOuterForm(index: number, output: TensorRef, rows: number): TensorRef {
    const { config } = this.#step
    const spec = config.outputs[index]!
    // An output without its rows could not be split, and a request must not fail only when it has company.
    const hasRows = config.maxBatchSize > 0 ? output.shape[0] === rows : output.shape.length > 0
    const isState = config.sequence?.states.some(({ outputName }) => outputName === spec.name)
    if (!hasRows || isState || spec.reshape) return toOuterForm(config, spec, output)
    return checkedOutput(this.#step, index, output, this.#link.environment.log)
  }

  /** Nothing is cast, and a string too many would move into the next request's row. */
  #check(outputs: TensorList): void {
    outputs.forEach((output, index) => {
      const { name, datatype } = this.#spec.outputs[index]!
      if (output && output.datatype !== datatype) {
        throw new ConsortError('INTERNAL', `output '${name}' is ${output.datatype}, but its config says ${datatype}`)
      }
      if (output && datatype === 'BYTES') checkStrings(name, output.shape, output.block.bytes(), 'output')
    })
  }
}

/** The joined call has one response, and calls no model. */
const PLAIN_WORK: Omit<Work, 'calls'> = {
  onward: [],
  abandoned: false,
  mixesClients: false,
  turnUs: 0,
  windowOf: () => ({ items: 1, bytes: 0 }),
  open() {
    throw new Error('a whole batch has one response')
  },
  finish() {},
  giveBack() {},
}

/** The joined inputs have been reshaped already, and the batch inputs follow them. */
function wholeForm(config: ModelConfig): ModelConfig {
  const inputs = [...config.inputs, ...(config.ragged?.batchInputs ?? [])]
  return {
    ...config,
    inputs: inputs.map(({ name, datatype }) => ({ name, datatype, dims: [], reshape: undefined, optional: true })),
  }
}
