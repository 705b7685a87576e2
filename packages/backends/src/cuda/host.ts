// The thread that makes a GPU's arena, or opens another process's memory, and copies for the coordinator.
import { PAGE_BYTES } from '@consort/tensor'
import { GpuBytes, usingGpu } from '@consort/workers/host'
import type { Bytes, CopyOperations, Handlers, ThreadContext } from '@consort/workers/host'
import { cuda } from './driver.ts'
import { CudaStream } from './stream.ts'

export function operations(thread: ThreadContext): Handlers<CopyOperations> {
  const memories = new Map<number, GpuBytes>()
  const bytesAt = (memory: number, offset: number, byteLength: number): Bytes =>
    memory === 0 ? thread.view(offset, byteLength) : memories.get(memory)!.subarray(offset, offset + byteLength)

  const onGpu = <T>(gpu: number, work: (stream: CudaStream) => T): T | Promise<never> =>
    usingGpu(() => {
      const stream = CudaStream.of(gpu, thread)
      try {
        return work(stream)
      } catch (error) {
        return stream.abortIfSpoiled() ?? Promise.reject(error as Error)
      }
    })

  return {
    createMemory: ({ memory, gpu, byteLength: wanted, maxFreeShare }) =>
      onGpu(gpu, () => {
        const most = maxFreeShare === undefined ? wanted : Math.min(wanted, cuda.freeBytes() * maxFreeShare)
        const byteLength = Math.max(Math.floor(most / PAGE_BYTES), 1) * PAGE_BYTES
        const address = cuda.allocate(byteLength)
        memories.set(memory, new GpuBytes(address, byteLength))
        try {
          return { handle: cuda.exportMemory(address).toString('base64'), address, byteLength }
        } catch {
          // Not every platform has CUDA IPC, and ONNX steps do not need it.
          return { address, byteLength }
        }
      }),
    openMemory: ({ memory, gpu, handle }) =>
      onGpu(gpu, () => {
        const { address, byteLength } = cuda.importMemory(Buffer.from(handle, 'base64'))
        memories.set(memory, new GpuBytes(address, byteLength))
        return { byteLength }
      }),
    closeMemory({ memory }) {
      const { address } = memories.get(memory)!
      memories.delete(memory)
      usingGpu(() => cuda.closeImport(address))
    },
    copy: ({ gpu, copies }) =>
      onGpu(gpu, (stream) => {
        try {
          for (const [toMemory, toOffset, memory, offset, byteLength] of copies) {
            const [target, source] = [bytesAt(toMemory, toOffset, byteLength), bytesAt(memory, offset, byteLength)]
            if (target instanceof GpuBytes || source instanceof GpuBytes) stream.copy(target, source)
            else target.set(source)
          }
        } finally {
          stream.finish()
          stream.report()
        }
      }),
  }
}
