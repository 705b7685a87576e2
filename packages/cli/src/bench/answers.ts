import { formatShape, sameShape, type TensorLike } from '@consort/tensor'
import type { Tensors } from './sequential.ts'

/** Batching and threading change the order in which a model adds floats. */
const TOLERANCE = 1e-4
/** The same for FP16 and BF16, which are held as their bits. */
const LAST_PLACES = 2
const SHOWN_CHARACTERS = 40

/** The first way in which `actual` departs from the tensors of `expected`, if there is one. */
export function differenceOf(actual: Tensors, expected: Tensors): string | undefined {
  for (const name in expected) {
    const fault = difference(actual[name], expected[name]!)
    if (fault) return `${name} ${fault}`
  }
  return undefined
}

function difference(actual: TensorLike | undefined, expected: TensorLike): string | undefined {
  const { datatype, shape, data } = expected
  if (!actual) return 'is missing'
  if (actual.datatype !== datatype) return `is ${actual.datatype}, not ${datatype}`
  if (!sameShape(actual.shape, shape)) return `has shape ${formatShape(actual.shape)}, not ${formatShape(shape)}`
  for (let index = 0; index < data.length; index++) {
    const got = actual.data[index]
    const wanted = data[index]
    if (!Object.is(got, wanted) && !isClose(datatype, got, wanted)) {
      return `has ${show(got)} at ${index}, not ${show(wanted)}`
    }
  }
  return undefined
}

function isClose(datatype: TensorLike['datatype'], got: unknown, wanted: unknown): boolean {
  if (datatype === 'BYTES') return Buffer.compare(got as Uint8Array, wanted as Uint8Array) === 0
  const gap = Math.abs(Number(got) - Number(wanted))
  if (datatype === 'FP16' || datatype === 'BF16') return gap <= LAST_PLACES
  const isFloat = datatype === 'FP32' || datatype === 'FP64'
  return isFloat && Number.isFinite(gap) && gap <= TOLERANCE * Math.max(1, Math.abs(Number(wanted)))
}

function show(element: unknown): string {
  return element instanceof Uint8Array ? Buffer.from(element.subarray(0, SHOWN_CHARACTERS)).toString() : String(element)
}
