import type { Tensor } from '../onnx/graph.ts'

export type Weights = (name: string) => Tensor

interface Entry {
  dtype: string
  shape: number[]
  data_offsets: [start: number, end: number]
}

/** Looks up FP32 tensors by name. The file is an 8-byte length, a JSON index of that length, and then the data. */
export function readSafetensors(file: Buffer): Weights {
  const dataStart = 8 + Number(file.readBigUInt64LE(0))
  const index: Record<string, Entry> = JSON.parse(file.toString('utf8', 8, dataStart))
  return (name) => {
    const entry = index[name]
    if (entry?.dtype !== 'F32') throw new Error(`the weights hold no FP32 tensor called ${name}`)
    const [start, end] = entry.data_offsets
    return { datatype: 'FP32', shape: entry.shape, data: file.subarray(dataStart + start, dataStart + end) }
  }
}
