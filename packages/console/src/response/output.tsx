import { useState } from 'preact/hooks'
import { counted, cut, formatNumber } from '../format.ts'
import { Type } from '../parts.tsx'
import { countOf, type Bytes } from '../tensor/elements.ts'
import type { Output } from './read.ts'

/** How many numbers or strings are shown, and how many characters of all the strings together. */
const LIMITS = {
  item: { numbers: 8, strings: 4, characters: 200 },
  short: { numbers: 16, strings: 8, characters: 1000 },
  long: { numbers: Infinity, strings: 256, characters: 100_000 },
}
type Limits = typeof LIMITS.short

function hexOf(bytes: Bytes, characters: number): string {
  const shown = Array.from(bytes.subarray(0, Math.ceil(characters / 3) + 1), (byte) =>
    byte.toString(16).padStart(2, '0'),
  )
  return cut(shown.join(' '), characters)
}

function clip({ datatype, shape, values }: Output, limits: Limits) {
  const shown = values.slice(0, datatype === 'BYTES' ? limits.strings : limits.numbers)
  const each = Math.floor(limits.characters / shown.length)
  const isCut =
    datatype === 'BYTES' &&
    shown.some((value) => (typeof value === 'string' ? value.length : value.length * 3 - 1) > each)
  return { shown, each, isCut, left: countOf(shape) - shown.length }
}

/** Each row of a matrix is a line. */
function numbersOf({ shape }: Output, shown: readonly unknown[]): string {
  const width = shape.length > 1 && shape.at(-1)! > 1 ? shape.at(-1)! : Infinity
  return shown.map((value, at) => `${at === 0 ? '' : at % width === 0 ? '\n' : ', '}${String(value)}`).join('')
}

/** All on one line, for an item of a stream. */
export function summaryOf(output: Output): string {
  const { shown, each, left } = clip(output, LIMITS.item)
  const show = (value: string | Bytes) =>
    typeof value === 'string' ? JSON.stringify(cut(value, each)) : hexOf(value, each)
  const text = (output.datatype === 'BYTES' ? shown.map(show) : shown).join(', ')
  return left > 0 ? `${text}, and ${formatNumber(left)} more` : text || 'empty'
}

export function OutputView({ output }: { output: Output }) {
  const [isLong, setLong] = useState(false)
  const { shown, each, isCut, left } = clip(output, isLong ? LIMITS.long : LIMITS.short)
  return (
    <div class="output" role="group" aria-label={`Output ${output.name}`}>
      <div>
        <code>{output.name}</code> <Type tensor={output} />
      </div>
      <div class="values">
        {shown.length === 0 && <span class="muted">No elements</span>}
        {output.datatype === 'BYTES' ? (
          shown.map((value) =>
            typeof value === 'string' ? (
              <pre>{cut(value, each) || <span class="muted">An empty string</span>}</pre>
            ) : (
              <pre>
                <span class="muted">{counted(value.length, 'byte')}, not UTF-8: </span>
                {hexOf(value, each)}
              </pre>
            ),
          )
        ) : (
          <pre>{numbersOf(output, shown)}</pre>
        )}
      </div>
      {(isLong || isCut || left > 0) && (
        <p class="more">
          <button aria-expanded={isLong} onClick={() => setLong(!isLong)}>
            {isLong ? 'Show less' : 'Show more'}
          </button>
          {left > 0 && (
            <span class="muted">{`The first ${formatNumber(shown.length)} of ${formatNumber(countOf(output.shape))}`}</span>
          )}
        </p>
      )}
    </div>
  )
}
