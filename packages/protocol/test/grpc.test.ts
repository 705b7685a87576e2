// gRPC's frames, and the responses that are written without the schema.
import { encodeResponseMessage, encodeStreamResponse, FrameReader, grpcSchema } from '@consort/protocol'
import fc from 'fast-check'
import t from 'tap'

const SEEDED = { seed: 1, numRuns: 200 }
const RESPONSE = grpcSchema().lookupType('inference.ModelInferResponse')
const STREAMED = grpcSchema().lookupType('inference.ModelStreamInferResponse')

/** Lengths on both sides of where their own encoding grows. */
const lengths = fc.oneof(fc.nat(300), fc.constantFrom(127, 128, 16_383, 16_384, 70_000))
const bytes = fc.tuple(lengths, fc.nat(255)).map(([length, byte]) => Buffer.alloc(length, Buffer.of(byte, 1, 2)))
const text = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  lengths.map((length) => 'é'.repeat(length)),
)

/** Each is a value, and the message that should stand for it. */
const parameter = fc.oneof(
  text.map((value) => [value, { string_param: value }]),
  fc.boolean().map((value) => [value, { bool_param: value }]),
  fc.oneof(fc.maxSafeInteger(), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map((n) => [n, { int64_param: `${n}` }]),
  fc.bigInt(2n ** 63n, 2n ** 64n - 1n).map((value) => [value, { uint64_param: `${value}` }]),
  fc.constantFrom(0.5, 1e300, -Infinity, 2n ** 64n).map((value) => [value, { double_param: Number(value) }]),
)
const responses = fc.record({
  id: text,
  modelName: text,
  modelVersion: fc.nat(),
  parameters: fc.dictionary(fc.constantFrom('', 'a', 'é'.repeat(70), 'triton_final_response'), parameter),
  outputs: fc.array(
    fc.record({ name: text, datatype: fc.constant('UINT8'), shape: fc.array(fc.maxSafeNat()), bytes }),
    { maxLength: 3 },
  ),
})

const pick = (pairs, side) => Object.fromEntries(Object.entries(pairs).map(([name, pair]) => [name, pair[side]]))

function frameOf(message) {
  const frame = Buffer.concat([Buffer.alloc(5), message])
  frame.writeUInt32BE(message.length, 1)
  return frame
}

t.test('a response is what the schema would write', async (t) => {
  const bySchema = (type, fields) => frameOf(type.encode(type.fromObject(fields)).finish())
  /** Fields that are empty may be written or left out. */
  const rewritten = (type, frame) => frameOf(type.encode(type.decode(frame.subarray(5))).finish())
  const property = fc.property(responses, fc.boolean(), (sample, final) => {
    const response = { ...sample, parameters: pick(sample.parameters, 0) }
    const fields = {
      id: sample.id,
      model_name: sample.modelName,
      model_version: `${sample.modelVersion}`,
      parameters: pick(sample.parameters, 1),
      outputs: sample.outputs,
      raw_output_contents: sample.outputs.map(({ bytes }) => bytes),
    }
    const others = { ...fields.parameters }
    delete others.triton_final_response
    const flagged = { ...fields, parameters: { ...others, triton_final_response: { bool_param: final } } }
    const [alone, streamed] = [encodeResponseMessage(response), encodeStreamResponse(response, final)]
    return (
      [alone, streamed].every((frame) => frame.equals(frameOf(frame.subarray(5)))) &&
      rewritten(RESPONSE, alone).equals(bySchema(RESPONSE, fields)) &&
      rewritten(STREAMED, streamed).equals(bySchema(STREAMED, { infer_response: flagged }))
    )
  })
  t.doesNotThrow(() => fc.assert(property, SEEDED))
})

t.test('messages come out whole, wherever their bytes were cut', async (t) => {
  const cuts = fc.array(fc.integer({ min: 1, max: 400 }), { maxLength: 40 })
  const property = fc.property(fc.array(bytes), cuts, (messages, sizes) => {
    let rest = Buffer.concat(messages.map(frameOf))
    const reader = new FrameReader()
    const taken = []
    for (let at = 0; rest.length > 0; at++) {
      const chunk = rest.subarray(0, sizes[at])
      rest = rest.subarray(chunk.length)
      reader.add(chunk)
      for (let message; (message = reader.take());) taken.push(message)
    }
    return reader.byteLength === 0 && messages.every((message, at) => message.equals(taken[at]))
  })
  t.doesNotThrow(() => fc.assert(property, SEEDED))
})
