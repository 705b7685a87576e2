import { AsyncLocalStorage } from 'node:async_hooks'
import { toInferRequest } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { ModelCalls, OpenRequest, Responses } from '@consort/workers/host'
import type { ModelContext } from './api.ts'

interface Execution {
  /** Undefined once it has ended. */
  job: number | undefined
  /** Set if it answers just this request of its job, whose cancellation must not wait for that of the others. */
  readonly owner: OpenRequest | undefined
  /** The request of its job that it is answering, unless it answers them together. */
  member: number | undefined
  streams: Set<Responses> | undefined
}

/** Executions may overlap, so a call finds its own by the chain of callbacks that led to it. */
const current = new AsyncLocalStorage<Execution>()

/**
 * Runs `task` as an execution of `job`. A generator runs in the context of whoever resumes it, so the task
 * has to be the whole loop.
 */
export async function asExecution<T>(job: number, owner: OpenRequest | undefined, task: () => Promise<T>): Promise<T> {
  const execution: Execution = { job, owner, member: owner?.member, streams: undefined }
  try {
    return await current.run(execution, task)
  } finally {
    execution.job = undefined
    for (const stream of execution.streams ?? []) stream.abort()
  }
}

/** For an execution that answers the requests of its job one after another. */
export function turnTo(member: number): void {
  current.getStore()!.member = member
}

export function callsThrough(calls: ModelCalls, isServing: () => boolean): Pick<ModelContext, 'infer' | 'stream'> {
  function start(method: 'infer' | 'stream', ...[model, inputs, options = {}]: Parameters<ModelContext['infer']>) {
    const store = current.getStore()
    const execution = store?.job === undefined ? undefined : store
    if (!execution && !isServing())
      throw new ConsortError('UNAVAILABLE', `${method} works only after initialize has ended, and before finalize`)
    const { version = -1, signal } = options
    if (typeof model !== 'string' || !Number.isInteger(version))
      throw invalidArgument('a model is a name, and a version a whole number')
    if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalidArgument('signal must be an AbortSignal')
    if ('classification' in options) throw new ConsortError('UNSUPPORTED', 'a model cannot ask for classification')

    // A call that is made after its request was cancelled does not inherit that.
    const inherited = execution?.owner?.isCancelled ? undefined : execution?.owner?.signal
    const signals = [signal, inherited].filter((signal) => signal !== undefined)
    const openStreams =
      method !== 'stream' ? undefined : execution ? (execution.streams ??= new Set()) : new Set<Responses>()
    return calls.start(
      execution?.job,
      { model, version, member: execution?.member, signals, openStreams },
      toInferRequest(inputs, options),
    )
  }

  return {
    infer: async (model, inputs, options) => (await start('infer', model, inputs, options).next()).value!,
    stream: (model, inputs, options) => start('stream', model, inputs, options),
  }
}
