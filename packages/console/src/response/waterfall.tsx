import type { ExplainedCall, ExplainedCopy, ExplainedTensor, Explanation } from '@consort/protocol'
import type { ComponentChildren } from 'preact'
import { counted, formatBytes, formatTime } from '../format.ts'
import { Scroller } from '../parts.tsx'

const MOST_ROWS = 200
const MOST_TENSORS = 8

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

/** One line for a call's inputs, its copies or its outputs. */
function TensorLine({ label, items }: { label: string; items: readonly ComponentChildren[] | undefined }) {
  if (!items) return null
  return (
    <span class="tensor-line">
      <span>{label}</span>
      <span>
        {items.slice(0, MOST_TENSORS).map((item) => (
          <span class="placed">{item} </span>
        ))}
        {items.length > MOST_TENSORS && `and ${items.length - MOST_TENSORS} more`}
      </span>
    </span>
  )
}

function Place({ place }: { place: string }) {
  return <span class={place === 'cpu' ? 'place' : 'place gpu'}>{place}</span>
}

function describeTensor({ name, place, bytes }: ExplainedTensor) {
  return (
    <>
      {name} <Place place={place} /> {formatBytes(bytes)}
    </>
  )
}

function describeCopy({ tensor = 'rows', from, to, bytes, count }: ExplainedCopy) {
  return (
    <>
      {tensor} <span class="place copy">{from === to ? `within ${to}` : `${from} → ${to}`}</span> {formatBytes(bytes)}
      {count > 1 && ` in ${count} copies`}
    </>
  )
}

export function Waterfall({ explanation }: { explanation: Explanation }) {
  const rows = flatten(explanation)
  const endUs = rows.reduce((latest, { call }) => Math.max(latest, call.end_us), 1)
  const omitted = explanation.omitted_calls + Math.max(0, rows.length - MOST_ROWS)
  const { uploaded_bytes: uploaded, downloaded_bytes: downloaded = 0 } = explanation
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
                  <TensorLine label="in" items={call.inputs?.map(describeTensor)} />
                  <TensorLine label="copy" items={call.copies?.map(describeCopy)} />
                  <TensorLine label="out" items={call.outputs?.map(describeTensor)} />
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
        {uploaded !== undefined && (
          <span>{`${formatBytes(uploaded)} uploaded, ${formatBytes(downloaded)} downloaded`}</span>
        )}
        {omitted > 0 && <span>{counted(omitted, 'call')} not shown</span>}
      </p>
    </>
  )
}
