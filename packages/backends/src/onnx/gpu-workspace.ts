import { ConsortError, messageOf } from '@consort/tensor'
import { GpuBytes, type Bytes, type GpuWorkspace, type ThreadContext } from '@consort/workers/host'
import { CudaStream } from '../cuda/stream.ts'
import type { Api, Pointer } from './api.ts'
import type { SharedGpuSession } from './bound-session.ts'

const OUT_OF_MEMORY = /Failed to allocate memory|Available memory of|out of memory|_ALLOC(ATION)?_FAILED/i

/** Running out of memory is no fault of the request's, which may succeed later. */
export function needingMemory<T>(work: () => T): T {
  try {
    return work()
  } catch (error) {
    if (!OUT_OF_MEMORY.test(messageOf(error))) throw error
    throw new ConsortError('UNAVAILABLE', `its GPU is out of memory: ${messageOf(error)}`)
  }
}

/** What one batch needs on its GPU. The memory is the session's own, so the GPU's arena holds only what crosses between steps. */
export class SessionWorkspace implements GpuWorkspace {
  readonly #api: Api
  readonly #gpu: number
  readonly #allocator: Pointer
  readonly #thread: ThreadContext
  readonly #onRelease: (() => void)[] = []

  constructor(api: Api, { id, allocator }: SharedGpuSession, thread: ThreadContext) {
    this.#api = api
    this.#gpu = id
    this.#allocator = BigInt(allocator)
    this.#thread = thread
  }

  get stream(): CudaStream {
    return CudaStream.of(this.#gpu, this.#thread)
  }

  allocate(byteLength: number): GpuBytes {
    const bytes = this.allocateForLife(byteLength)
    this.#onRelease.push(() => this.free(bytes))
    return bytes
  }

  /** It is freed with the session, if not before. */
  allocateForLife(byteLength: number): GpuBytes {
    return new GpuBytes(Number(needingMemory(() => this.#api.allocate(this.#allocator, byteLength))), byteLength)
  }

  free({ address }: GpuBytes): void {
    this.#api.free(this.#allocator, BigInt(address))
  }

  /** Gives the value back, and releases it with the workspace. */
  hold(value: Pointer): Pointer {
    this.#onRelease.push(() => this.#api.releaseValue(value))
    return value
  }

  copy(target: Bytes, source: Bytes): void {
    this.stream.copy(target, source)
  }

  repeat(target: GpuBytes, byteLength: number): void {
    for (let filled = byteLength; filled < target.length; filled *= 2) {
      const end = Math.min(2 * filled, target.length)
      this.copy(target.subarray(filled, end), target.subarray(0, end - filled))
    }
  }

  finish(): void {
    this.stream.finish()
  }

  release(): void {
    try {
      // After a failure, copies to this memory may still be under way.
      this.finish()
    } catch {
      // The batch has failed already, and its instance looks at the context afterwards.
    }
    for (const release of this.#onRelease.splice(0)) release()
  }
}
