import type { Explanation } from '@consort/protocol'
import { useEffect, useRef, useState } from 'preact/hooks'
import { postTensors, Refusal } from '../api.ts'
import { pathOf, writeJson, type Call } from '../request/call.ts'
import { utf8 } from '../tensor/elements.ts'
import { DRAW_INTERVAL_MS, failureOf } from './events.ts'
import { explanationOf, readEvents, readReply, type Output, type Reply } from './read.ts'

const MOST_ITEMS = 100
const MOST_JOINED_CHARACTERS = 8000

export interface Item {
  /** From 1. */
  readonly number: number
  readonly atUs: number
  readonly outputs: readonly Output[]
}

export interface Answer {
  readonly state: 'running' | 'done' | 'failed' | 'cancelled'
  readonly streams: boolean
  /** The latest. */
  readonly items: readonly Item[]
  readonly count: number
  /** The end of the text of a stream whose items each have one string, such as a language model's. */
  readonly joined: string
  readonly elapsedUs: number
  readonly explanation?: Explanation
  readonly error?: string
}

function withReplies(answer: Answer, replies: Reply[], atUs: number): Answer {
  let { count, joined, explanation, error } = answer
  const items = [...answer.items]
  for (const reply of replies) {
    explanation = reply.explanation ?? explanation
    error = reply.error ?? error
    if (reply.outputs.length === 0) continue
    items.push({ number: ++count, atUs, outputs: reply.outputs })
    const strings = reply.outputs.flatMap(({ datatype, values }) => (datatype === 'BYTES' ? values : []))
    if (strings.length === 1 && typeof strings[0] === 'string') joined += strings[0]
  }
  return {
    ...answer,
    items: items.slice(-MOST_ITEMS),
    count,
    joined: joined.slice(-MOST_JOINED_CHARACTERS),
    explanation,
    error,
  }
}

/** One request at a time, which is cancelled when its page is left. */
export function useAnswer() {
  const [answer, setAnswer] = useState<Answer>()
  const controller = useRef<AbortController>(null)
  const cancel = () => controller.current?.abort()
  useEffect(() => cancel, [])

  /** Resolves to whether it succeeded. */
  async function send(call: Call, explain: boolean): Promise<boolean> {
    const { signal } = (controller.current = new AbortController())
    const startMs = performance.now()
    const elapsedUs = () => (performance.now() - startMs) * 1000
    let now: Answer = { state: 'running', streams: call.streams, items: [], count: 0, joined: '', elapsedUs: 0 }
    let drawing: number | undefined
    setAnswer(now)
    try {
      const json = utf8(writeJson(call, { explain, binaryOutputs: true }))
      const response = await postTensors(
        pathOf(call),
        json,
        call.inputs.map(({ bytes }) => bytes),
        signal,
      )
      for await (const replies of call.streams ? readEvents(response) : [[await readReply(response)]]) {
        now = withReplies(now, replies, elapsedUs())
        drawing ??= setTimeout(() => {
          drawing = undefined
          setAnswer(now)
        }, DRAW_INTERVAL_MS)
      }
      now = { ...now, state: now.error === undefined ? 'done' : 'failed' }
    } catch (error) {
      now = signal.aborted ? { ...now, state: 'cancelled' } : { ...now, state: 'failed', error: failureOf(error) }
      if (error instanceof Refusal) now = { ...now, explanation: explanationOf(error.explain) }
      cancel()
    }
    clearTimeout(drawing)
    setAnswer({ ...now, elapsedUs: elapsedUs() })
    return now.state === 'done'
  }

  return { answer, send, cancel }
}
