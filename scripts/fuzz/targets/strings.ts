import assert from 'node:assert'
import { countStrings, decodeStrings, encodeStrings, stringOffsets } from '../../../packages/tensor/dist/index.js'
import { regardless } from '../surroundings.ts'
import { attempt, check, Refusal, type Target } from '../target.ts'

/** The three readers of BYTES agree with each other, and with the writer. */
export const strings: Target = {
  form: 'bytes',
  seeds: [encodeStrings(['', 'a', 'é€']), encodeStrings([Buffer.alloc(600, 1), Buffer.of(0, 0, 0, 0)])],
  run(input) {
    const count = countStrings(input)
    const elements = attempt(() => decodeStrings(input))
    assert.equal(elements instanceof Refusal ? undefined : elements.length, count)
    check(attempt(() => stringOffsets(input, 1, (count ?? input.length) + 1)) instanceof Refusal)
    if (elements instanceof Refusal) return false

    assert.deepStrictEqual(
      regardless(() => encodeStrings(elements)),
      input,
    )
    const texts = regardless(() => encodeStrings(elements.map((element) => element.toString('utf16le'))))
    assert.equal(countStrings(texts), count)
    const offsets = stringOffsets(input, elements.length, 1)
    elements.forEach((element, at) => check(element.equals(input.subarray(offsets[at]! + 4, offsets[at + 1]))))
    return true
  },
}
