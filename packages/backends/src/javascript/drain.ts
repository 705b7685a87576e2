import { isFailure } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { InstanceCall, Send } from '@consort/workers/host'
import { isIterable, type Answers } from './answers.ts'

/**
 * Sends all that a decoupled model's `execute` has given, and says what ended the stream early. This is `for await`,
 * but for the value that a generator returns.
 */
export async function drain(
  given: unknown,
  call: InstanceCall,
  answers: Answers,
  send: Send,
): Promise<Failure | undefined> {
  const pass = (answer: unknown, final: boolean): ReturnType<Send> => {
    const values = answers.toValues(answer, call)
    return isFailure(values) ? values : send(values, final)
  }
  if (!isIterable(given)) return pass(given, true)

  const iterator = Symbol.asyncIterator in given ? given[Symbol.asyncIterator]() : given[Symbol.iterator]()
  let failure: Failure | undefined
  while (!failure) {
    const { done, value } = (await iterator.next()) as IteratorResult<unknown, unknown>
    try {
      // A plain iterable may hold promises.
      const answer: unknown = value instanceof Promise ? await value : value
      if (done) return answer === undefined ? undefined : await pass(answer, true)
      failure = await pass(answer, false)
    } catch (error) {
      failure = answers.toFailure(error, [call])
    }
  }
  try {
    await iterator.return?.()
  } catch (error) {
    // It is logged, but the first failure is the one that ended the stream.
    answers.toFailure(error, [call])
  }
  return failure
}
