import type { Execution, Link } from '@consort/scheduler'
import { messageOf, type EncodedTensor, type Logger, type TensorRef } from '@consort/tensor'
import type { ChainSource } from '../onnx/merge/requested.ts'
import { BAD_SAMPLE } from '../onnx/merge/rules.ts'
import { ONE_AT_A_TIME } from '../parameters.ts'
import { shareOut } from '../thread/merger.ts'
import { allSettled, type Crew } from './crew.ts'
import { HostedModel } from './hosted-model.ts'
import { removeFrom } from './line.ts'
import { MergedRun } from './merged-run.ts'

/** Its crew has no other model. */
const MODEL = 1

type State =
  | { readonly kind: 'checking' | 'building' | 'ended' }
  | { readonly kind: 'wants a sample'; skips: number }
  | { readonly kind: 'ready'; readonly model: HostedModel }

/**
 * ONNX steps that an ensemble asks to merge, as one session on each worker of a crew of their own. It takes executions
 * from the first step's queue, and leaves to the ordinary steps whatever it cannot run at once or does not run well.
 */
export class MergedChain {
  /** Resolves with the reason if the steps turn out not to merge. */
  readonly refusal: Promise<string>
  readonly #steps: readonly HostedModel[]
  /** One for each worker. */
  readonly #sources: readonly ChainSource[]
  readonly #crew: Crew
  readonly #log: Logger
  readonly #names: string[]
  /** Calls whose merged run has failed, and that are back in the queue. */
  readonly #failed = new WeakSet<object>()
  #state: State = { kind: 'checking' }
  #badSamples = 0
  #refuse!: (reason: string) => void

  constructor(steps: readonly HostedModel[], sources: readonly ChainSource[], crew: Crew, log: Logger) {
    this.#steps = steps
    this.#sources = sources
    this.#crew = crew
    this.#log = log
    this.#names = steps.map(({ config }) => config.name)
    this.refusal = new Promise((resolve) => (this.#refuse = resolve))
    steps[0]!.merges.push(this)
    void this.#check()
  }

  /** Says whether it has taken an execution of its first step. */
  tryRun(execution: Execution): boolean {
    const state = this.#state
    if (!this.#leadsThrough(execution.onward)) return false
    if (state.kind === 'wants a sample' && state.skips-- === 0) void this.#build(execution)
    const [first, call] = [this.#steps[0]!, execution.calls[0]!]
    if (state.kind !== 'ready' || this.#failed.has(call) || !first.hasFreeInstance) return false
    const agenda = this.#crew.workers.find(({ alive, agenda }) => alive && agenda.size === 0)?.agenda
    if (!agenda) return false

    first.lendInstance()
    const run = new MergedRun(execution, execution.onward[this.#steps.length - 2]!.outputs, (result) => {
      first.returnInstance()
      if (!result) {
        this.#failed.add(call)
        return execution.giveBack()
      }
      const costs = this.#steps.map(({ costUs }) => (costUs === Infinity ? 1 : costUs))
      execution.finish([result.outcome], shareOut(result.times, costs))
    })
    agenda.add(run, [state.model])
    return true
  }

  /** Its crew is for the caller to stop. */
  end(): void {
    if (this.#state.kind === 'ended') return
    this.#state = { kind: 'ended' }
    removeFrom(this.#steps[0]!.merges, this)
  }

  #leadsThrough(onward: readonly Link[]): boolean {
    return this.#sources[0]!.steps.every(({ sources }, at) => {
      if (at === 0) return true
      const link = onward[at - 1]
      if (!link?.mergeSteps || link.model.chainable !== this.#steps[at]) return false
      return sources.every((source, input) => source === link.sources[input])
    })
  }

  async #check(): Promise<void> {
    const worker = this.#crew.workers[0]!
    try {
      await worker.open(MODEL, this.#label, this.#sources[0])
      await worker.close(MODEL)
      this.#become({ kind: 'wants a sample', skips: 0 })
    } catch (error) {
      this.#giveUp(error)
    }
  }

  async #build({ calls }: Execution): Promise<void> {
    this.#state = { kind: 'building' }
    const { workers } = this.#crew
    const [models, first, last] = [this.#names, this.#steps[0]!.config, this.#steps.at(-1)!.config]
    const config = { ...last, name: models.join('+'), inputs: first.inputs }
    try {
      const sample = calls[0]!.inputs.map((input) => input && copyOf(input))
      await allSettled(workers.map((worker, at) => worker.open(MODEL, this.#label, { ...this.#sources[at], sample })))
      await allSettled(workers.map((worker) => worker.start(MODEL, { config, warmups: [], concurrency: 1 })))
      const model = new HostedModel(MODEL, config, this.#crew, workers.length, ONE_AT_A_TIME)
      if (this.#become({ kind: 'ready', model }))
        this.#log.info({ models }, `merged ${models.join(', ')} into one session`)
    } catch (error) {
      if (!messageOf(error).startsWith(BAD_SAMPLE)) return this.#giveUp(error)
      await Promise.all(workers.map((worker) => worker.close(MODEL)))
      // Each try loads the steps again, so a client that sends only bad requests gets ever fewer.
      this.#become({ kind: 'wants a sample', skips: 2 ** this.#badSamples++ - 1 })
      this.#log.debug({ models }, `cannot merge ${models.join(', ')} yet: ${messageOf(error)}`)
    }
  }

  get #label(): string {
    return this.#steps.map(({ onnx }) => onnx!.label).join('+')
  }

  #become(state: State): boolean {
    if (this.#state.kind !== 'ended') this.#state = state
    return this.#state === state
  }

  #giveUp(error: unknown): void {
    if (this.#state.kind !== 'ended') this.#refuse(`it cannot merge ${this.#names.join(', ')}: ${messageOf(error)}`)
    this.end()
  }
}

function copyOf({ datatype, shape, block }: TensorRef): EncodedTensor {
  return { datatype, shape, bytes: new Uint8Array(block.bytes()) }
}
