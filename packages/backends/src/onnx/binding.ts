// ONNX Runtime through onnxruntime-node's binding, whose version is pinned. Its public wrapper blocks the thread just
// the same, but adds a turn of the event loop to every run, which is a third of what a small model costs.
import { createRequire } from 'node:module'
import type { FileTensor } from '@consort/config'
import { DATA_TYPES, type DataType, type NumericArray, type Shape } from '@consort/tensor'
import type * as Binding from 'onnxruntime-node/dist/binding.js'
import { BINDING_PATH } from './location.ts'
import type { SessionOptions } from './options.ts'
import { explainUnloadable } from './unloadable.ts'

export interface OnnxValue {
  readonly type: string
  readonly data: NumericArray | string[]
  readonly dims: Shape
  readonly location: 'cpu'
}

export interface Session {
  readonly inputMetadata: Binding.Binding.ValueMetadata[]
  readonly outputMetadata: Binding.Binding.ValueMetadata[]
  run(feeds: Record<string, OnnxValue>, fetches: Record<string, null>): Record<string, OnnxValue>
  dispose(): void
}

/** ONNX's number for each element type, and the binding's name for it. It cannot carry BF16. */
export const ONNX_TYPES: Readonly<Record<DataType, { readonly code: number; readonly name: string }>> = {
  FP32: { code: 1, name: 'float32' },
  UINT8: { code: 2, name: 'uint8' },
  INT8: { code: 3, name: 'int8' },
  UINT16: { code: 4, name: 'uint16' },
  INT16: { code: 5, name: 'int16' },
  INT32: { code: 6, name: 'int32' },
  INT64: { code: 7, name: 'int64' },
  BYTES: { code: 8, name: 'string' },
  BOOL: { code: 9, name: 'bool' },
  FP16: { code: 10, name: 'float16' },
  FP64: { code: 11, name: 'float64' },
  UINT32: { code: 12, name: 'uint32' },
  UINT64: { code: 13, name: 'uint64' },
  BF16: { code: 16, name: 'bfloat16' },
}

/** An input or output as ONNX has it. Its `type` is the number of its element type. */
export interface ValueInfo extends Pick<FileTensor, 'name' | 'shape'> {
  readonly isTensor: boolean
  readonly type: number
}

export function toFileTensor({ name, isTensor, type, shape }: ValueInfo): FileTensor {
  const datatype = isTensor ? DATA_TYPES.find((datatype) => ONNX_TYPES[datatype].code === type) : undefined
  if (datatype) return { name, datatype, shape }
  const kind = isTensor ? `has ONNX element type ${type}` : 'is a sequence or map'
  throw new Error(`'${name}' ${kind}, which the inference protocol cannot carry`)
}

export function loadBinding(): typeof Binding {
  try {
    return createRequire(import.meta.url)(BINDING_PATH) as typeof Binding
  } catch (error) {
    // eslint-disable-next-line preserve-caught-error -- a cause may not be cloneable
    throw new Error(explainUnloadable(error))
  }
}

export async function createSession(
  model: string | Uint8Array<ArrayBuffer>,
  options: SessionOptions,
): Promise<Session> {
  const { binding, initOrt } = loadBinding()
  initOrt()
  const session = new binding.InferenceSession()
  if (typeof model === 'string') await session.loadModel(model, options)
  else await session.loadModel(model.buffer, model.byteOffset, model.length, options)
  return session as unknown as Session
}
