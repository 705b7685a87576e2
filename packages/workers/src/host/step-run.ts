import { performance } from 'node:perf_hooks'
import type { ComputeTimes } from '@consort/scheduler'
import { toFailure, type Allocator, type Failure } from '@consort/tensor'
import type { Claims } from '../claims.ts'
import type { WireTensor } from '../protocol/messages.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { GpuBytes, type Bytes, type GpuAllocator } from './gpu-memory.ts'
import type { Values } from './instance.ts'

/** What the steps of a thread share. */
export interface StepContext {
  readonly allocator: Allocator
  /** Set once a job of the thread has needed its GPU's arena. */
  gpuAllocator: GpuAllocator | undefined
  readonly claims: Claims
}

/** One step of a job while it runs: its blocks in the arenas, and where its time goes. */
export class StepRun {
  /** Set if its batch failed, and its calls ran again one by one. */
  wasRetried = false
  readonly #allocator: Allocator
  readonly #gpuAllocator: GpuAllocator | undefined
  readonly #claims: Claims
  readonly #claim: number
  readonly #blocks: { readonly offset: number; readonly bytes: Bytes }[] = []
  readonly #startMs = performance.now()
  #enterMs: number | undefined
  #leaveMs: number | undefined

  constructor({ allocator, gpuAllocator, claims }: StepContext, claim: number) {
    this.#gpuAllocator = gpuAllocator
    this.#allocator = allocator
    this.#claims = claims
    this.#claim = claim
  }

  /** Whether nobody wants its result any more. */
  get isAbandoned(): boolean {
    return this.#claims.isAbandoned(this.#claim)
  }

  enterModel(): void {
    this.#enterMs ??= performance.now()
  }

  leaveModel(): void {
    this.#leaveMs = performance.now()
  }

  /**
   * A block that lasts for this step, and has what an earlier request left there. An output whose bytes are this very
   * buffer is handed on with no copy. Throws UNAVAILABLE when there is no room.
   */
  allocate(byteLength: number): Buffer {
    const offset = this.#allocator.allocate(byteLength)
    const bytes = this.#allocator.view(offset, byteLength)
    this.#blocks.push({ offset, bytes })
    return bytes
  }

  /** The same in the GPU's arena. Undefined if a tensor of that size is to go to the host. */
  allocateOnGpu(byteLength: number): GpuBytes | undefined {
    const bytes = this.#gpuAllocator?.allocate(byteLength)
    if (bytes) this.#blocks.push({ offset: this.#gpuAllocator!.offsetOf(bytes), bytes })
    return bytes
  }

  owns(bytes: Bytes): boolean {
    return this.#blocks.some((block) => block.bytes === bytes)
  }

  /** Gives all of a response's outputs a block for the coordinator to take over, or none. Those on a GPU have theirs. */
  store(spec: ModelSpec, outputs: Values<Bytes>): WireTensor[] | Failure {
    const stored: WireTensor[] = []
    for (let index = 0; index < outputs.length; index++) {
      if (!outputs[index]) continue
      const { datatype, shape, bytes } = outputs[index]!
      const own = this.#blocks.findIndex((block) => block.bytes === bytes)
      try {
        const offset =
          own === -1 ? this.#allocator.write([bytes as Uint8Array]) : this.#blocks.splice(own, 1)[0]!.offset
        const memory = bytes instanceof GpuBytes ? this.#gpuAllocator!.memory : 0
        stored.push({ index, datatype, shape, memory, offset, byteLength: bytes.length })
      } catch (error) {
        for (const { memory, offset, byteLength } of stored) this.#free(memory !== 0, offset, byteLength)
        const { code, message } = toFailure(error)
        return { code, message: `output '${spec.outputs[index]!.name}' of model '${spec.name}': ${message}` }
      }
    }
    return stored
  }

  /** Frees the blocks that have not been stored. */
  free(): void {
    for (let block; (block = this.#blocks.pop());) {
      this.#free(block.bytes instanceof GpuBytes, block.offset, block.bytes.length)
    }
  }

  /** Splits its time so far into what came before the model, the model, and what came after. */
  times(): ComputeTimes {
    const endMs = performance.now()
    const enterMs = this.#enterMs ?? endMs
    const leaveMs = this.#leaveMs ?? endMs
    return {
      inputUs: (enterMs - this.#startMs) * 1000,
      inferUs: (leaveMs - enterMs) * 1000,
      outputUs: (endMs - leaveMs) * 1000,
      wasRetried: this.wasRetried,
    }
  }

  #free(isOnGpu: boolean, offset: number, byteLength: number): void {
    ;(isOnGpu ? this.#gpuAllocator! : this.#allocator).free(offset, byteLength)
  }
}
