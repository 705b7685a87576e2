// Clients' allocations on GPUs, and the copies between them and the server's arenas.
import type { CudaAllocation } from '@consort/protocol'
import { lossOf, type Transfers } from '@consort/scheduler'
import { ConsortError, invalidArgument, messageOf, type Block, type TensorRef } from '@consort/tensor'
import type { GpuArena } from './arena.ts'
import type { WireCopy } from './operations.ts'
import { ProcessEnded, RegionHost, type RegionHostContext, type RegionProcess } from './region-host.ts'

/** The first death may have had another cause, such as the end of the GPU's host. */
const MAX_TRIES = 2
/** A region under whose copies the process has died so often is used no more. */
const MAX_DEATHS = 3

export class GpuRegions {
  readonly #hosts: ReadonlyMap<number, RegionHost>
  readonly #transfers: Transfers | undefined

  /** `gpus` are those that the server may use. There are no `transfers` if no tensor stays on them. */
  constructor(gpus: readonly number[], context: RegionHostContext, transfers: Transfers | undefined) {
    this.#hosts = new Map(gpus.map((gpu) => [gpu, new RegionHost(gpu, context)]))
    this.#transfers = transfers
  }

  /** Rejects unless the handle opens, and has as many bytes as are claimed. `name` is for messages. */
  async open(name: string, allocation: CudaAllocation): Promise<GpuRegion> {
    const host = this.#hosts.get(allocation.gpu)
    if (!host) {
      const usable = [...this.#hosts.keys()].join(', ')
      const reason = usable
        ? `device_id is ${allocation.gpu}, and the server's GPUs are ${usable}`
        : 'the server has no GPU'
      throw invalidArgument(`failed to register CUDA shared memory region '${name}': ${reason}`)
    }
    const region = new GpuRegion(name, allocation, host, this.#transfers)
    try {
      await region.verify()
      return region
    } catch (error) {
      await region.close()
      throw error
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#hosts.values()].map((host) => host.stop()))
  }
}

/** A copy has ended, one way or the other, when its promise settles. Its caller holds the block until then. */
export class GpuRegion {
  readonly #name: string
  readonly #allocation: CudaAllocation
  readonly #host: RegionHost
  readonly #transfers: Transfers | undefined
  readonly #memory: number
  #deaths = 0
  #isClosed = false

  constructor(name: string, allocation: CudaAllocation, host: RegionHost, transfers: Transfers | undefined) {
    this.#name = name
    this.#allocation = allocation
    this.#host = host
    this.#transfers = transfers
    this.#memory = host.addRegion()
  }

  verify(): Promise<void> {
    return this.#use('register', undefined, () => Promise.resolve())
  }

  /** Fills a block on the host, or on the region's GPU. */
  read(offset: number, target: Block): Promise<void> {
    return this.#copy('read', target, (...place) => [...place, this.#memory, offset, target.byteLength])
  }

  /** A tensor on another GPU comes by way of the host. */
  async write(offset: number, tensor: TensorRef): Promise<void> {
    const { block } = tensor
    if (!block.isOnHost && !block.isOnGpu([this.#allocation.gpu])) {
      await new Promise<void>((resolve, reject) =>
        this.#transfers!.download([tensor], { span: undefined, specs: [] }, (failure) =>
          failure ? reject(new ConsortError(failure.code, failure.message)) : resolve(),
        ),
      )
    }
    return this.#copy('write', block, (...place) => [this.#memory, offset, ...place, block.byteLength])
  }

  /** To be called once. A copy that has not begun fails, and the client may free the memory once this resolves. */
  close(): Promise<void> {
    this.#isClosed = true
    return this.#host.removeRegion(this.#memory)
  }

  async #copy(verb: string, block: Block, describe: (memory: number, offset: number) => WireCopy): Promise<void> {
    if (block.byteLength === 0) return
    try {
      await this.#use(verb, block, async (process) => {
        if (block.isLost) throw new Error('its arena was lost')
        if (!block.isOnGpu([this.#allocation.gpu])) return process.copy(describe(0, block.hostOffset))
        const arena = block.gpuMemory as GpuArena
        await process.openArena(arena)
        return process.copy(describe(arena.id, block.offset))
      })
    } catch (error) {
      throw block.isLost ? new ConsortError('UNAVAILABLE', lossOf(block.gpuMemory!).message) : error
    }
  }

  #use(verb: string, block: Block | undefined, work: (process: RegionProcess) => Promise<void>): Promise<void> {
    const failed = `failed to ${verb} CUDA shared memory region '${this.#name}'`
    return this.#host.inTurn(async () => {
      if (this.#isClosed) throw invalidArgument(`${failed}: it was unregistered`)
      for (let tries = 1; this.#deaths < MAX_DEATHS; tries++) {
        try {
          return await this.#host.use((process) => this.#openIn(process, failed).then(() => work(process)))
        } catch (error) {
          if (error instanceof ConsortError && error.code === 'INVALID_ARG') throw error
          if (!(error instanceof ProcessEnded)) throw new ConsortError('UNAVAILABLE', `${failed}: ${messageOf(error)}`)
          // An arena whose host has died spoils the process as well.
          if (!block?.gpuMemory?.isLost) this.#deaths++
          if (tries === MAX_TRIES) throw new ConsortError('INTERNAL', `${failed}: the process that opens it died`)
        }
      }
      throw invalidArgument(`${failed}: the process that opens it has died ${MAX_DEATHS} times, so register it again`)
    })
  }

  /** A new process has to open it again, and by then its client may be gone. */
  async #openIn(process: RegionProcess, failed: string): Promise<void> {
    const { gpu, handle, byteSize } = this.#allocation
    const byteLength = await process.open(this.#memory, handle).catch((error: unknown) => {
      throw invalidArgument(`${failed}: its handle opens no live allocation on GPU ${gpu} (${messageOf(error)})`)
    })
    if (byteSize <= byteLength) return
    throw invalidArgument(`${failed}: its allocation has ${byteLength} bytes, too few for a byte_size of ${byteSize}`)
  }
}
