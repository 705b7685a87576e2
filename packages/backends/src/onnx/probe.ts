import { createSession } from './binding.ts'
import type { SessionOptions } from './options.ts'

/** A protobuf field that holds bytes or a message, shorter than 128 bytes. */
function field(number: number, ...content: number[][]): number[] {
  return [(number << 3) | 2, content.flat().length, ...content.flat()]
}
const integer = (number: number, value: number): number[] => [number << 3, value]
const text = (number: number, value: string): number[] => field(number, [...Buffer.from(value)])
const floats = (number: number, name: string): number[] =>
  field(number, text(1, name), field(2, field(1, integer(1, 1))))

/** The ONNX model y = Identity(x): IR version 8, one graph, opset 13. */
const IDENTITY = Uint8Array.from([
  ...integer(1, 8),
  ...field(
    7,
    field(1, text(1, 'x'), text(2, 'y'), text(4, 'Identity')),
    text(2, 'g'),
    floats(11, 'x'),
    floats(12, 'y'),
  ),
  ...field(8, integer(2, 13)),
])

/** Gives the first element of what comes out. */
export async function runIdentity(data: Float32Array, options: SessionOptions): Promise<unknown> {
  const session = await createSession(IDENTITY, options)
  try {
    return session.run({ x: { type: 'float32', data, dims: [1], location: 'cpu' } }, { y: null }).y!.data[0]
  } finally {
    session.dispose()
  }
}

/** Whether ONNX Runtime reads a view of shared memory in place. It depends on Node: 20 refuses, 22 and 24 accept. */
export async function acceptsSharedMemory(): Promise<boolean> {
  const data = new Float32Array(new SharedArrayBuffer(Float32Array.BYTES_PER_ELEMENT)).fill(1)
  return (await runIdentity(data, { intraOpNumThreads: 1 }).catch(() => 0)) === 1
}
