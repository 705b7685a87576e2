import type { ExplainedCall, Explanation } from '@consort/protocol'
import { counted, formatTime } from '../format.ts'
import { Scroller } from '../parts.tsx'

const MOST_ROWS = 200

function flatten(call: ExplainedCall, depth = 0): { call: ExplainedCall; depth: number }[] {
  return [{ call, depth }, ...call.calls.flatMap((inner) => flatten(inner, depth + 1))]
}

function detailsOf({
  device,
  batch_size: batch,
  queue_us: queueUs,
  compute_us: computeUs,
  responses,
}: ExplainedCall): string {
  const details = [
    device,
    batch && `batch ${batch}`,
    (device || queueUs > 0) && `queue ${formatTime(queueUs)}`,
    device && `compute ${formatTime(computeUs)}`,
    responses > 1 && counted(responses, 'response'),
  ]
  return details.filter(Boolean).join(' · ')
}

export function Waterfall({ explanation }: { explanation: Explanation }) {
  const rows = flatten(explanation)
  const endUs = rows.reduce((latest, { call }) => Math.max(latest, call.end_us), 1)
  const omitted = explanation.omitted_calls + Math.max(0, rows.length - MOST_ROWS)
  const percent = (part: number, whole: number) => `${Math.min(100, (100 * part) / (whole || 1))}%`
  return (
    <>
      <Scroller label="Calls, in the order in which they began" class="tall">
        <ol class="waterfall">
          {rows.slice(0, MOST_ROWS).map(({ call, depth }) => {
            const us = call.end_us - call.start_us
            return (
              <li>
                <span class="call" style={{ paddingLeft: `${Math.min(depth, 6) * 12}px` }} title={call.model}>
                  {call.step && <span class="muted">{call.step} </span>}
                  {call.model}
                </span>
                <span class="track">
                  <span class="bar" style={{ left: percent(call.start_us, endUs), width: percent(us, endUs) }}>
                    <span class="queue" style={{ width: percent(call.queue_us, us) }} />
                    {call.device && <span class="compute" style={{ width: percent(call.compute_us, us) }} />}
                  </span>
                </span>
                <span class="number">{formatTime(us)}</span>
                <span class="details">
                  {detailsOf(call)}
                  {/* An ensemble only repeats the error of its step. */}
                  {call.error && !call.calls.some(({ error }) => error) && <span class="failing">{call.error}</span>}
                </span>
              </li>
            )
          })}
        </ol>
      </Scroller>
      <p class="legend">
        <span>
          <i class="queue" />
          queue
        </span>
        <span>
          <i class="compute" />
          compute
        </span>
        <span>
          <i class="bar" />
          the rest
        </span>
        {omitted > 0 && <span>{counted(omitted, 'call')} not shown</span>}
      </p>
    </>
  )
}
