import { AsyncLocalStorage } from 'node:async_hooks'
import { toInferRequest } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { ModelCalls } from '../thread/calls.ts'
import type { ModelContext } from './api.ts'

/** Executions may overlap, so a call finds its own by the chain of callbacks that led to it. */
const current = new AsyncLocalStorage<{ slot: number | undefined }>()

/** Runs `task` as the execution of the job in `slot`. */
export async function asExecution<T>(slot: number | undefined, task: () => Promise<T>): Promise<T> {
  const execution = { slot }
  try {
    return await current.run(execution, task)
  } finally {
    execution.slot = undefined
  }
}

export function inferThrough(calls: ModelCalls): ModelContext['infer'] {
  return async (model, inputs, options = {}) => {
    const slot = current.getStore()?.slot
    if (slot === undefined)
      throw new ConsortError('UNAVAILABLE', 'infer works only while execute is answering a request')
    const { version = -1 } = options
    if (typeof model !== 'string' || !Number.isInteger(version))
      throw invalidArgument('a model is a name, and a version a whole number')
    if ('classification' in options) throw new ConsortError('UNSUPPORTED', 'a model cannot ask for classification')
    return calls.infer(slot, model, version, toInferRequest(inputs, options))
  }
}
