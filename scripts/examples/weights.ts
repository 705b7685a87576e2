import { readSafetensors } from '../../packages/hub/src/safetensors.ts'
import type { Tensor } from '../onnx/graph.ts'

export type Weights = (name: string) => Tensor

/** Looks up the tensors of a safetensors file by name, as constants for an ONNX graph. */
export function readWeights(path: string): Weights {
  const tensors = readSafetensors(path)
  return (name) => {
    const tensor = tensors.get(name)
    if (!tensor) throw new Error(`the weights hold no tensor called ${name}`)
    return { datatype: 'FP32', shape: tensor.shape, data: new Uint8Array(tensor.read().buffer) }
  }
}
