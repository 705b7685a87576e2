/** A GPU's id is CUDA's: its place among the devices that `CUDA_VISIBLE_DEVICES` lets through. */
export type Device = { readonly kind: 'cpu' } | { readonly kind: 'gpu'; readonly id: number }

export const CPU: Device = { kind: 'cpu' }

export function formatDevice(device: Device): string {
  return device.kind === 'cpu' ? 'cpu' : `gpu:${device.id}`
}

export interface Machine {
  /** Within a container's CPU quota. */
  readonly cores: number
  readonly gpus: readonly number[]
  /** Whether `consort install-cuda` has finished. */
  readonly hasCudaProvider: boolean
  /** By id, as nvidia-smi writes them. MIG instances of one GPU have the same. */
  readonly gpuUuids?: readonly string[]
  /** The newest CUDA that the driver can run, such as 13020 for 13.2. */
  readonly driverCudaVersion?: number
}
