// The ways to do a model's work, each tried once before it is measured.
import { randomInt } from 'node:crypto'
import type { Client, InferOptions } from '@consort/client'
import { messageOf } from '@consort/tensor'
import { differenceOf } from './answers.ts'
import { isDecoupled, isStateful, modelsOf, type Pipeline } from './pipeline.ts'
import type { Note } from './report.ts'
import { direct, sequential, type Tensors } from './sequential.ts'
import type { Way } from './turn.ts'
import { inTurn } from './variants.ts'

export interface Work {
  readonly client: Client
  readonly model: Pipeline
  /** The requests that are sent in turn. The ways are tried with the first. */
  readonly variants: readonly Tensors[]
  /** What an ensemble hands on to its steps. */
  readonly options: Pick<InferOptions, 'parameters' | 'priority' | 'timeoutUs'>
}

export interface Ways {
  readonly direct: Way
  /** Only if it is a fair match for `direct`. */
  readonly sequential?: Way
  readonly sameAnswer: boolean | null
  /** How long one direct request took to its first answer, with the server otherwise idle. */
  readonly loneMs: number
  readonly notes: readonly Note[]
}

/** Throws if the model does not answer. */
export async function findWays(work: Work, signal: AbortSignal): Promise<Ways> {
  const { client, model } = work
  const inputs = work.variants[0]!
  const way = directWay(work)
  const notes: Note[] = []
  if (isStateful(model)) {
    notes.push({ kind: 'sequences', message: 'Each request was a sequence of its own, with both START and END.' })
  }
  const alone = { direct: way, sameAnswer: null, loneMs: await timeFirstAnswer(model, way, signal), notes }
  if (!model.steps) return alone

  const without = (why: string, sameAnswer: false | null = null): Ways => {
    notes.push({ kind: 'no_comparison', message: `There is no comparison with sequential calls: ${why}.` })
    return { ...alone, sameAnswer }
  }
  const options = { ...work.options, signal }
  let stepwise: Tensors
  try {
    stepwise = await sequential(client, model, options)(inputs)
  } catch (error) {
    signal.throwIfAborted()
    return without(messageOf(error))
  }
  const whole = direct(client, model, options)
  const expected = await whole(inputs)
  const fault = differenceOf(stepwise, expected)
  const both = { ...alone, sequential: wayOf(work, sequential) }
  if (!fault) return { ...both, sameAnswer: true }
  if (!differenceOf(await whole(inputs), expected)) return without(`they gave another answer, where ${fault}`, false)
  const message =
    'The ensemble answers the same request differently each time, so the two ways could not be checked against each other.'
  notes.push({ kind: 'varying_answers', message })
  return both
}

function wayOf({ client, model, variants, options }: Work, make: typeof direct): Way {
  const nextInputs = inTurn(variants)
  return {
    streams: false,
    until(signal) {
      const call = make(client, model, { ...options, signal })
      return (onItem) => call(nextInputs()).then(onItem)
    },
  }
}

function directWay(work: Work): Way {
  const { client, model } = work
  const streams = isDecoupled(model)
  const nextSequence = isStateful(model) ? sequencesFor(model) : undefined
  if (!streams && !nextSequence) return wayOf(work, direct)
  const nextInputs = inTurn(work.variants)
  return {
    streams,
    until: (signal) => async (onItem) => {
      const { name, version, outputs } = model
      const inputs = nextInputs()
      const options = { ...work.options, version, outputs, signal, sequence: nextSequence?.() }
      if (!streams) return client.infer(name, inputs, options).then(onItem)
      for await (const item of client.inferStream(name, inputs, options)) {
        if (Object.keys(item.outputs).length > 0) onItem()
      }
    },
  }
}

/** The ids fit any integer control, and start where those of other clients are unlikely to be. */
function sequencesFor(model: Pipeline): () => InferOptions['sequence'] {
  const takesText = modelsOf(model)
    .flatMap(({ config }) => config.sequence_batching?.control_input ?? [])
    .some(({ control }) => control.some(({ data_type }) => data_type === 'TYPE_STRING'))
  let id = randomInt(2 ** 29, 2 ** 30)
  return () => ({ id: takesText ? `bench-${id++}` : id++, start: true, end: true })
}

/** A stream may have no end, so it is left after its first item. */
async function timeFirstAnswer({ name }: Pipeline, way: Way, stop: AbortSignal): Promise<number> {
  const answered = new AbortController()
  const startMs = performance.now()
  const request = way.until(AbortSignal.any([stop, answered.signal]))
  await request(() => answered.abort()).catch((cause: unknown) => {
    stop.throwIfAborted()
    if (answered.signal.aborted) return
    throw new Error(
      `the first request to '${name}' failed: ${messageOf(cause)}\nInputs that --input does not give are random.`,
      { cause },
    )
  })
  if (!answered.signal.aborted) throw new Error(`the stream of '${name}' has no items for these inputs`)
  return performance.now() - startMs
}
