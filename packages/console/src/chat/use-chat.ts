import { useEffect, useRef, useState } from 'preact/hooks'
import { postChat } from '../api.ts'
import { DRAW_INTERVAL_MS, failureOf } from '../response/events.ts'
import { readCompletion, type Completion } from './read.ts'

/** A message of the user's, and the model's answer to it. */
export interface Turn extends Completion {
  readonly question: string
  readonly state: 'running' | 'done' | 'failed' | 'stopped'
  readonly firstTextUs?: number
  readonly elapsedUs?: number
  readonly error?: string
}

/** Many templates need the roles to alternate, so a turn that failed or has no answer is left out whole. */
function messagesOf(turns: readonly Turn[], question: string) {
  const earlier = turns
    .filter(({ state, text }) => state !== 'failed' && text !== '')
    .flatMap((turn) => [
      { role: 'user', content: turn.question },
      { role: 'assistant', content: turn.text },
    ])
  return [...earlier, { role: 'user', content: question }]
}

/** A conversation with one request at a time, which is cancelled when its page is left. */
export function useChat(model: string) {
  const [turns, setTurns] = useState<readonly Turn[]>([])
  const controller = useRef<AbortController>(null)
  const stop = () => controller.current?.abort()
  useEffect(() => stop, [])

  /** Resolves to how the turn ended. */
  async function send(question: string): Promise<Turn['state']> {
    const own = (controller.current = new AbortController())
    const startMs = performance.now()
    const elapsedUs = () => (performance.now() - startMs) * 1000
    let turn: Turn = { question, text: '', state: 'running' }
    let drawing: number | undefined
    function draw(): void {
      clearTimeout(drawing)
      drawing = undefined
      if (controller.current === own) setTurns([...turns, turn])
    }

    draw()
    try {
      const body = {
        model,
        messages: messagesOf(turns, question),
        stream: true,
        stream_options: { include_usage: true },
      }
      for await (const completion of readCompletion(await postChat(body, own.signal))) {
        turn = { ...turn, ...completion, firstTextUs: turn.firstTextUs ?? (completion.text ? elapsedUs() : undefined) }
        drawing ??= setTimeout(draw, DRAW_INTERVAL_MS)
      }
      turn = { ...turn, state: 'done', elapsedUs: elapsedUs() }
    } catch (error) {
      turn = own.signal.aborted ? { ...turn, state: 'stopped' } : { ...turn, state: 'failed', error: failureOf(error) }
      own.abort()
    }
    draw()
    return turn.state
  }

  function clear(): void {
    stop()
    controller.current = null
    setTurns([])
  }

  return { turns, send, stop, clear }
}
