import assert from 'node:assert'
import fc from 'fast-check'
import t from 'tap'
import { FrameReader, FrameWriter } from '../dist/protocol/frames.js'
import { decodeItem, encodeItem } from '../dist/protocol/messages.js'

t.test('frames arrive whole, wherever the stream is cut', async (t) => {
  const detail = fc.constantFrom(undefined, ['é😀', { big: 2n ** 63n, odd: NaN }], 'x'.repeat(40_000))
  const frame = fc.record({ kind: fc.nat(11), words: fc.array(fc.maxSafeNat()), detail }, { noNullPrototype: true })
  const property = fc.property(
    fc.array(frame),
    fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 }),
    (frames, cuts) => {
      const [writer, reader, heard] = [new FrameWriter(), new FrameReader(), []]
      for (const one of frames) writer.add(one)
      writer.drain((buffer, length) => {
        for (let at = 0, turn = 0; at < length; turn++) {
          const chunk = Buffer.from(buffer.subarray(at, (at = Math.min(at + cuts[turn % cuts.length], length))))
          reader.push(chunk, chunk.length, (one) => heard.push(one))
          chunk.fill(255)
        }
      })
      assert.deepEqual(heard, frames)
    },
  )
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 50 }))
})

t.test('what is no frame is refused before it is waited for', async (t) => {
  for (const bytes of [Buffer.from('hi\n'), Buffer.from(Uint32Array.of(7, 2 ** 30, 0).buffer)]) {
    t.throws(() => new FrameReader().push(bytes, bytes.length, () => {}), RangeError)
  }
})

t.test("a response's downloads are checked as they are read", async (t) => {
  const read = (downloads) =>
    decodeItem(encodeItem(1, 0, { isFinal: true, isEmpty: false, tensors: [], detail: { downloads } })).response.detail
  t.same(read([[0, 1]]), { downloads: [[0, 1]] })
  for (const downloads of [null, 'x', {}, [0], [[0]], [[0, 'x']], [[0, -1]], [[0.5, 0]], [[0, 0, 0]]]) {
    t.throws(() => read(downloads), /its response is malformed/)
  }
})
