import { useMemo } from 'preact/hooks'
import { counted, formatNumber, formatTime } from '../format.ts'
import { Card, Scroller } from '../parts.tsx'
import { OutputView, summaryOf } from './output.tsx'
import type { Answer, Item } from './use-answer.ts'
import { Waterfall } from './waterfall.tsx'

function statusOf({ state, streams, count, elapsedUs }: Answer): string {
  if (state === 'running') return streams ? 'Streaming…' : 'Waiting…'
  if (state === 'done') return `${streams ? counted(count, 'item') : 'Answered'} in ${formatTime(elapsedUs)}`
  return `${state === 'failed' ? 'Failed' : 'Cancelled'} after ${formatTime(elapsedUs)}`
}

function ItemView({ item }: { item: Item }) {
  return useMemo(
    () => (
      <li>
        <span class="muted number">{formatNumber(item.number)}</span>
        <span>
          {item.outputs.map((output) => (
            <span class="pair">
              <span class="muted">{output.name}</span> {summaryOf(output)}{' '}
            </span>
          ))}
        </span>
        <span class="muted number">{formatTime(item.atUs)}</span>
      </li>
    ),
    [item],
  )
}

function Stream({ answer: { items, count, joined } }: { answer: Answer }) {
  if (count === 0) return null
  return (
    <>
      {joined && (
        <Scroller label="The items' text, joined" class="tail values">
          <pre>{joined}</pre>
        </Scroller>
      )}
      <Scroller label="Items of the stream" class="tail">
        <ol class="items">
          {items.map((item) => (
            <ItemView key={item.number} item={item} />
          ))}
        </ol>
      </Scroller>
      {count > items.length && <p class="legend">{`The last ${items.length} of ${counted(count, 'item')}`}</p>}
    </>
  )
}

export function AnswerView({ answer, canDebug }: { answer?: Answer; canDebug: boolean }) {
  // Drawn once for each change of the answer, and not with each status.
  return useMemo(
    () => (
      <>
        <Card
          title="Response"
          aside={
            <span role="status" class="muted">
              {answer && statusOf(answer)}
            </span>
          }
        >
          {answer?.error !== undefined && (
            <pre role="alert" class="notice bad">
              {answer.error}
            </pre>
          )}
          {!answer && <p class="empty">Send a request to see its outputs.</p>}
          {answer?.streams ? (
            <Stream answer={answer} />
          ) : (
            answer?.items[0]?.outputs.map((output) => <OutputView key={output.name} output={output} />)
          )}
        </Card>
        {(!canDebug || answer?.explanation) && (
          <Card title="Waterfall">
            {answer?.explanation ? (
              <Waterfall explanation={answer.explanation} />
            ) : (
              <p class="empty">
                Start the server with <code>--debug-tensors</code> to see where a request's time goes, and the tensors
                between its steps.
              </p>
            )}
          </Card>
        )}
      </>
    ),
    [answer, canDebug],
  )
}
