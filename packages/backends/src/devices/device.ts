/** A GPU's id is CUDA's: its place among the devices that `CUDA_VISIBLE_DEVICES` lets through. */
export type Device = { readonly kind: 'cpu' } | { readonly kind: 'gpu'; readonly id: number }

export const CPU: Device = { kind: 'cpu' }

export function formatDevice(device: Device): string {
  return device.kind === 'cpu' ? 'cpu' : `gpu:${device.id}`
}

export interface Machine {
  readonly cores: number
  readonly gpus: readonly number[]
  /** Whether ONNX Runtime's CUDA provider has been fetched. */
  readonly hasCudaProvider: boolean
}
