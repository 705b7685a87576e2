import { useMemo, useRef, useState } from 'preact/hooks'
import { counted, formatTime } from '../format.ts'
import { Card } from '../parts.tsx'
import { useChat, type Turn } from './use-chat.ts'

const STATUSES = { running: 'Answering…', done: 'Answered', failed: 'Failed', stopped: 'Stopped' }

function factsOf({ state, usage, finishReason, firstTextUs, elapsedUs }: Turn): string {
  const facts = [
    state === 'stopped' && 'Stopped',
    finishReason === 'length' && 'Cut off at the limit on tokens',
    usage?.prompt_tokens !== undefined && `${counted(usage.prompt_tokens, 'token')} in`,
    usage?.completion_tokens !== undefined && `${counted(usage.completion_tokens, 'token')} out`,
    state === 'done' && firstTextUs !== undefined && `first text after ${formatTime(firstTextUs)}`,
    state === 'done' && `${formatTime(elapsedUs)} in all`,
  ]
  return facts.filter(Boolean).join(' · ')
}

function TurnView({ turn }: { turn: Turn }) {
  // Drawn once for each change of the turn, and not with each status.
  return useMemo(
    () => (
      <li aria-busy={turn.state === 'running'}>
        <span class="unseen">You: </span>
        <p class="question">{turn.question}</p>
        <span class="unseen">The model: </span>
        <p class="reply">{turn.text}</p>
        {turn.error !== undefined && (
          <pre role="alert" class="notice bad">
            {turn.error}
          </pre>
        )}
        <p class="usage muted">{factsOf(turn)}</p>
      </li>
    ),
    [turn],
  )
}

export function ChatPanel({ model }: { model: string }) {
  const { turns, send, stop, clear } = useChat(model)
  const [draft, setDraft] = useState('')
  const log = useRef<HTMLDivElement>(null)
  const state = turns.at(-1)?.state
  const isRunning = state === 'running'

  async function submit(event: Event): Promise<void> {
    event.preventDefault()
    if (isRunning || draft.trim() === '') return
    setDraft('')
    // In a reversed column, 0 is the end.
    log.current?.scrollTo(0, 0)
    if ((await send(draft)) === 'failed') setDraft((typed) => typed || draft)
  }

  return (
    <Card
      title="Chat"
      class="chat"
      aside={
        <span role="status" class="muted">
          {state && STATUSES[state]}
        </span>
      }
    >
      <div ref={log} class="scroller tail" role="log" aria-label="Conversation" tabIndex={0}>
        {turns.length === 0 ? (
          <p class="empty">Send a message to start a conversation.</p>
        ) : (
          <ol>
            {turns.map((turn, index) => (
              <TurnView key={index} turn={turn} />
            ))}
          </ol>
        )}
      </div>
      <form onSubmit={(event) => void submit(event)} onKeyDown={(event) => event.key === 'Escape' && stop()}>
        <textarea
          aria-label="Message"
          rows={2}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && void submit(event)}
        />
        <div class="actions">
          {/* Not `disabled`, which would drop the focus. */}
          <button type="submit" class="primary" aria-disabled={isRunning}>
            Send
          </button>
          <button type="button" aria-disabled={!isRunning} onClick={stop}>
            Stop
          </button>
          <button type="button" aria-disabled={turns.length === 0} onClick={clear}>
            Clear
          </button>
          <span class="muted spare">Enter sends, Shift+Enter adds a line</span>
        </div>
      </form>
    </Card>
  )
}
