import assert from 'node:assert'
import protobuf from 'protobufjs'
import * as protocol from '../../../packages/protocol/dist/index.js'
import { encodeStrings } from '../../../packages/tensor/dist/index.js'
import { regardless } from '../surroundings.ts'
import { attempt, bytes, check, Refusal, type Target } from '../target.ts'
import { examine } from './request.ts'

const typeOf = (name: string) => protocol.grpcSchema().lookupType(name)
const frame = (name: string, fields: object) => protocol.encodeFrame(typeOf(name), fields)
const message = (name: string, fields: object) => frame(name, fields).subarray(protocol.FRAME_HEADER_BYTES)
const request = (fields: object) => message('ModelInferRequest', { model_name: 'echo', ...fields })
const tensor = (datatype: string, count: number, more = {}) => ({ name: datatype, datatype, shape: [count], ...more })

const INFER_REQUEST = typeOf('ModelInferRequest')
const OTHER_REQUESTS = [...new Set(typesOfRequests(protocol.grpcSchema()))].filter((type) => type !== INFER_REQUEST)

function typesOfRequests(space: protobuf.ReflectionObject): protobuf.Type[] {
  if (space instanceof protobuf.Service) return space.methodsArray.map((method) => method.resolvedRequestType!)
  return space instanceof protobuf.Namespace ? space.nestedArray.flatMap(typesOfRequests) : []
}

export const grpcInfer: Target = {
  form: 'protobuf',
  seeds: [
    request({
      id: 'é',
      inputs: [tensor('FP16', 1), tensor('BYTES', 1)],
      raw_input_contents: [bytes('ab'), encodeStrings(['c'])],
    }),
    request({
      inputs: [
        tensor('INT8', 2, { contents: { int_contents: [-128, 1] } }),
        tensor('UINT64', 1, { contents: { uint64_contents: [2 ** 60] } }),
        tensor('FP32', 1, { contents: { fp32_contents: [0.5] } }),
        tensor('BOOL', 1, { contents: { bool_contents: [true] } }),
        tensor('BYTES', 2, { contents: { bytes_contents: [bytes('a'), bytes('')] } }),
      ],
      outputs: [{ name: 'FP32_OUT', parameters: { classification: { int64_param: 1 } } }],
    }),
    request({
      parameters: {
        sequence_id: { int64_param: -2 },
        sequence_end: { bool_param: true },
        timeout: { uint64_param: 9e6 },
        a: { double_param: 0.5 },
        b: { string_param: 'c' },
      },
      inputs: [
        tensor('UINT8', 4, {
          parameters: { shared_memory_region: { string_param: 'r' }, shared_memory_byte_size: { int64_param: 4 } },
        }),
      ],
    }),
  ],
  run(input) {
    const outcome = regardless((cut) => {
      const request = attempt(() =>
        protocol.fromRequestMessage(protocol.decodeMessage(INFER_REQUEST, inOnePiece(cut(input)))),
      )
      return request instanceof Refusal ? request : examine(request, input.length)
    })
    return !(outcome instanceof Refusal)
  },
}

/** As a view of a frame, with other bytes on both sides. */
function inOnePiece(chunks: Buffer[]): Buffer {
  if (chunks.length === 1) return chunks[0]!
  return bytes('before', ...chunks, 'after').subarray('before'.length, -'after'.length)
}

/** The same bytes as the request of every other method. */
export const grpcOthers: Target = {
  form: 'protobuf',
  seeds: [
    message('ModelMetadataRequest', { name: 'echo', version: '1' }),
    message('RepositoryModelLoadRequest', { model_name: 'm', parameters: { 'file:1/a': { bytes_param: bytes('a') } } }),
    message('TraceSettingRequest', { settings: { trace_level: { value: ['OFF'] } } }),
    message('SystemSharedMemoryRegisterRequest', { name: 'r', key: '/k', offset: 1, byte_size: 2 }),
  ],
  run(input) {
    const accepting = OTHER_REQUESTS.filter((type) => {
      const decoded = attempt(() => protocol.decodeMessage<object>(type, input))
      if (decoded instanceof Refusal) return false
      const again = type.encode(decoded).finish() as Buffer
      assert.deepStrictEqual(type.encode(protocol.decodeMessage(type, again)).finish(), again)
      return true
    })
    return accepting.length > 0
  },
}

export const grpcFrames: Target = {
  form: 'bytes',
  seeds: [
    bytes(
      frame('ModelReadyRequest', { name: 'm' }),
      frame('ServerLiveRequest', {}),
      protocol.toCompressedFrame(bytes('abc')),
    ),
  ],
  run(input) {
    const { messages, leftBytes } = regardless((cut) => {
      const reader = new protocol.FrameReader()
      const messages: Buffer[] = []
      for (const chunk of cut(input)) {
        reader.add(chunk)
        for (let message; (message = reader.take());) messages.push(message)
      }
      return { messages, leftBytes: reader.byteLength }
    })
    let at = 0
    for (const message of messages) {
      const start = at + protocol.FRAME_HEADER_BYTES
      assert.deepStrictEqual(message, input.subarray(start, (at = start + input.readUInt32BE(at + 1))))
    }
    assert.equal(at + leftBytes, input.length)
    check(
      leftBytes < protocol.FRAME_HEADER_BYTES || input.readUInt32BE(at + 1) > leftBytes - protocol.FRAME_HEADER_BYTES,
    )
    return messages.length > 0
  },
}
