// What a REQUEST can ask for where there are GPUs. `memory` is the number of an arena, and the host's is 0.

export interface CopiedBytes {
  readonly uploadedBytes: number
  readonly downloadedBytes: number
}

export type WireCopy = readonly [toMemory: number, toOffset: number, memory: number, offset: number, byteLength: number]

/** To a thread that runs no model, and whose module is the driver's. `handle` is CUDA's IPC handle, in base64. */
export interface CopyOperations {
  /** Takes `byteLength`, or less if that is over `maxFreeShare` of what the GPU has free. It lasts as long as the process. */
  createMemory(args: { memory: number; gpu: number; byteLength: number; maxFreeShare: number | undefined }): {
    handle?: string
    address: number
    byteLength: number
  }
  /** For another process's memory. Gives how much of it there is. */
  openMemory(args: { memory: number; gpu: number; handle: string }): { byteLength: number }
  closeMemory(args: { memory: number }): void
  /** One side of each copy, or both, is on this GPU. The reply comes once all have finished. */
  copy(args: { gpu: number; copies: readonly WireCopy[] }): void
}

/** From a worker. The first is for the threads of a GPU's own host, and loans are for any other process. */
export interface GpuOperations {
  /** Gives what a thread needs in order to allocate in its GPU's arena. */
  attachMemory(args: object): { memory: number; gpu: number; address: number; byteLength: number; tablesOffset: number }
  /** Throws if that arena has been lost. */
  describeMemory(args: { memory: number }): { gpu: number; handle: string; byteLength: number }
  /** Lends new blocks. A loan ends when its block is reported as a tensor, or released. With null, use host memory. */
  borrow(args: { gpu: number; byteLengths: readonly number[] }): { memory: number; offsets: number[] } | null
  /** No work may be pending on these blocks. */
  release(args: { memory: number; offsets: readonly number[] }): void
  /** What the worker has copied since it last said. */
  copied(args: CopiedBytes & { gpu: number }): void
}
