import { withSequenceTensors, type ModelConfig } from '@consort/config'
import type { EncodedTensor } from '@consort/tensor'
import type { Backend } from '../backend.ts'
import type { Call, Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { ModelQueue } from '../queue/model-queue.ts'
import { Statistics } from '../statistics.ts'
import { directBatcher } from './direct.ts'
import { SequenceCall } from './sequence-call.ts'
import { Sequences } from './sequences.ts'

/** The sequence batcher of one model version. Each instance has a queue, which holds one call of a sequence at most. */
export class SequenceQueue implements Servable {
  readonly config: ModelConfig
  readonly statistics: Statistics
  readonly chainable = undefined
  readonly context: SchedulerContext
  readonly sequences: Sequences
  readonly instances: readonly ModelQueue[]
  readonly initialStates: readonly EncodedTensor[]
  /** For each state, the index of the output that writes it. */
  readonly stateOutputs: readonly number[]

  /** Each backend is one instance, started with `withSequenceTensors(config)`. */
  constructor(
    config: ModelConfig,
    instances: readonly Backend[],
    initialStates: readonly EncodedTensor[],
    context: SchedulerContext,
  ) {
    const { strategy, states } = config.sequence!
    const inner = {
      ...withSequenceTensors(config),
      batching: strategy.kind === 'oldest' ? strategy.batching : undefined,
    }
    const batcher = strategy.kind === 'direct' ? directBatcher(config, strategy, context) : undefined
    this.config = config
    this.statistics = new Statistics(context.observerFor?.(config))
    this.context = context
    this.sequences = new Sequences(config, instances, context)
    this.instances = instances.map((backend, at) => {
      const instanceLost = (): void => this.sequences.instanceLost(at)
      const instanceRecovered = (): void => this.sequences.seatBacklog()
      const options = { statistics: this.statistics, batcher, instanceLost, instanceRecovered }
      const queue = new ModelQueue(inner, backend, context, options)
      // An instance that has had no work yet must be able to say that it has recovered, too.
      backend.wake(queue)
      return queue
    })
    this.initialStates = initialStates
    this.stateOutputs = states.map(({ outputName }) => inner.outputs.findIndex(({ name }) => name === outputName))
  }

  /** New sequences go to the instances that are alive, so one that is ready is enough. */
  isReady(): boolean | Promise<boolean> {
    const answers = this.instances.map((instance) => instance.isReady())
    if (answers.every((answer) => typeof answer === 'boolean')) return answers.includes(true)
    return Promise.all(answers.map(async (answer) => answer)).then((all) => all.includes(true))
  }

  /** An iterative model remembers nothing from one request to the next, so an ensemble reserves no slot at it. */
  statefulFor(): readonly Sequences[] {
    return this.config.sequence!.isIterative ? [] : [this.sequences]
  }

  takesOnGpu(): boolean {
    return this.instances.some((instance) => instance.takesOnGpu())
  }

  submit(call: Call): Submitted {
    if (this.config.sequence!.isIterative && !call.options.sequence?.id) {
      const sequence = { id: this.sequences.inventId(), start: true, end: false }
      call = { ...call, options: { ...call.options, sequence } }
    }
    const submitted = new SequenceCall(this, call)
    call.span?.wait('queue')
    submitted.arrive()
    return submitted
  }

  /** Lets the sequences finish the requests that they have, and ends them. */
  close(): void {
    this.sequences.close()
  }
}
