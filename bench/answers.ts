import type { Tensor } from 'consort/client'

export type Tensors = Readonly<Record<string, Tensor>>

// Batching and threading change the order in which a model adds floats.
const TOLERANCE = 1e-4

/** Throws unless `actual` holds each expected tensor. */
export function checkAnswer(subject: string, actual: Tensors, expected: Tensors): void {
  for (const name in expected) {
    const fault = difference(actual[name], expected[name]!)
    if (fault) throw new Error(`${subject} gave a wrong answer: ${name} ${fault}`)
  }
}

function difference(actual: Tensor | undefined, expected: Tensor): string | undefined {
  if (!actual) return 'is missing'
  if (actual.datatype !== expected.datatype) return `is ${actual.datatype}, not ${expected.datatype}`
  if (actual.shape.join() !== expected.shape.join()) return `has shape [${actual.shape}], not [${expected.shape}]`
  for (let index = 0; index < expected.data.length; index++) {
    const got = actual.data[index]!
    const wanted = expected.data[index]!
    const same =
      wanted instanceof Uint8Array
        ? Buffer.compare(got as Uint8Array, wanted) === 0
        : Math.abs(Number(got) - Number(wanted)) <= TOLERANCE * Math.max(1, Math.abs(Number(wanted)))
    if (!same) return `has ${got} at ${index}, not ${wanted}`
  }
  return undefined
}
