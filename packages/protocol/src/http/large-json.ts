// Large tensors are cut out of a body's JSON and read from its bytes, in a fraction of the parser's time and memory.
import { randomUUID } from 'node:crypto'
import { elementBytes, elementCount, isDataType, isShape } from '@consort/tensor'
import { readElements } from '../json/elements.ts'
import { parseJson } from '../json/parse.ts'
import { isRecord } from '../values.ts'
import type { Reserve } from './read-data.ts'

const LARGE_BYTES = 4096
/** Bounds the search in a body of many small tensors. */
const MOST_TENSORS = 64
const DATA_KEY = Buffer.from('"data"')
const BEFORE_ARRAY = /^\s*:\s*\[/

/** As `parseJson`, but the `data` of a tensor may be a Buffer: its binary form, which fits its shape. */
export function parseBodyJson(bytes: Buffer, reserve?: Reserve): unknown {
  // Whatever is out of the ordinary is left to the parser, which can also say what is wrong with it.
  return (bytes.length >= LARGE_BYTES && parseAroundArrays(bytes, reserve)) || parseJson(bytes)
}

function parseAroundArrays(bytes: Buffer, reserve: Reserve | undefined): unknown {
  // Each array gives way to a string that no client could have written. The search may be fooled, but then that
  // string does not turn up as a tensor's data.
  const arrays = new Map<unknown, Buffer>()
  const rest: Buffer[] = []
  let from = 0
  for (const [start, end] of findLargeArrays(bytes)) {
    const mark = randomUUID()
    arrays.set(mark, bytes.subarray(start, end))
    rest.push(bytes.subarray(from, start), Buffer.from(`"${mark}"`))
    from = end
  }
  if (arrays.size === 0) return undefined
  const json = orNothing(() => parseJson(Buffer.concat([...rest, bytes.subarray(from)])))
  const entries = isRecord(json) && (json.inputs ?? json.outputs)
  if (!Array.isArray(entries)) return undefined
  const tensors = entries.filter((entry) => isRecord(entry) && arrays.has(entry.data))
  if (tensors.length !== arrays.size) return undefined
  for (const tensor of tensors) {
    const { name, datatype, shape } = tensor as Record<string, unknown>
    const text = arrays.get(tensor.data)!
    if (!isDataType(datatype) || datatype === 'BYTES') return undefined
    // A number and its comma take two bytes at least.
    if (typeof name !== 'string' || !isShape(shape) || !(2 * elementCount(shape) < text.length)) return undefined
    reserve?.(`input '${name}'`, elementCount(shape) * elementBytes(datatype))
    tensor.data = orNothing(() => readElements(text, datatype, elementCount(shape)))
    if (!tensor.data) return undefined
  }
  return json
}

/** An array of numbers ends at the last bracket before the next key, or the end of its object. */
function* findLargeArrays(bytes: Buffer): Generator<[start: number, end: number]> {
  for (let at = 0, count = 0; count < MOST_TENSORS && (at = bytes.indexOf(DATA_KEY, at)) !== -1; count++) {
    at += DATA_KEY.length
    const before = BEFORE_ARRAY.exec(bytes.toString('latin1', at, at + 32))
    if (!before) continue
    const start = at + before[0].length - 1
    const array = upTo('}', upTo('"', bytes.subarray(start)))
    at = start + array.lastIndexOf(']') + 1
    if (at - start >= LARGE_BYTES) yield [start, at]
  }
}

function upTo(character: string, bytes: Buffer): Buffer {
  const at = bytes.indexOf(character)
  return at === -1 ? bytes : bytes.subarray(0, at)
}

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
