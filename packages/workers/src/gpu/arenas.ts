// The arena of each GPU. Its shared host makes it at its first use, when the models have taken what they need.
import { lossOf, type Budget, type Clock, type CopyListener, type GpuCopier } from '@consort/scheduler'
import { ConsortError, gpuArenaMemory, messageOf, PAGE_BYTES, tableBytes, toFailure } from '@consort/tensor'
import type { Block, Extent, GpuMemory, Logger } from '@consort/tensor'
import type { ArenaFile } from '../arena-file.ts'
import type { ProcessLink } from '../coordinator/contracts.ts'
import type { Requester } from '../protocol/operations.ts'
import { GpuArena } from './arena.ts'
import type { CopyOperations, WireCopy } from './operations.ts'

const DEFAULT_FREE_SHARE = 1 / 8
const MAX_DEFAULT_BYTES = 16 * 2 ** 30
/** A copy that takes this long has met a GPU that hangs. */
const COPY_TIMEOUT_US = 60_000_000

export interface GpuSettings {
  /** Those that the server may use. */
  readonly gpus: readonly number[]
  /** For each. With 0 there are no arenas. */
  readonly budgetBytes: number | undefined
}

/** What keeps a host alive besides its replicas. */
export interface HostUser {
  readonly isInUse: boolean
  /** The host's process has ended or is being stopped, and it has forgotten this user. */
  onExit(): void
}

export interface GpuHost {
  whenRunning(): Promise<ProcessLink>
  addUser(user: HostUser): void
  stopIfUnused(): void
}

export interface GpuContext {
  readonly file: ArenaFile
  readonly budget: Budget
  readonly clock: Clock
  readonly log: Logger
  /** The URL of the code that does the `CopyOperations`. */
  readonly module: string
  /** Starts the GPU's shared host, if it has none. */
  hostOf(gpu: number): GpuHost
}

/** The counts outlast an arena, so that they only ever grow. */
export interface GpuUsage {
  readonly gpu: number
  uploadedBytes: number
  downloadedBytes: number
  /** Undefined before its first use, and after its loss. */
  arena: GpuArena | undefined
}

export class GpuArenas implements GpuCopier {
  /** Whether tensors may stay on GPUs at all. */
  readonly isEnabled: boolean
  readonly usages: ReadonlyMap<number, GpuUsage>
  readonly #settings: GpuSettings
  readonly #context: GpuContext
  readonly #opening = new Map<number, Promise<GpuArena>>()
  readonly #processes = new WeakMap<GpuMemory, ProcessLink>()
  #lastId = 0

  /** How much of the arena's file their tables take. */
  static tableBytes(settings: GpuSettings): number {
    return settings.gpus.length * tableBytes(maxBytesOf(settings))
  }

  constructor(settings: GpuSettings, context: GpuContext) {
    this.isEnabled = settings.gpus.length > 0 && settings.budgetBytes !== 0
    const unused = { uploadedBytes: 0, downloadedBytes: 0, arena: undefined }
    this.usages = new Map(settings.gpus.map((gpu) => [gpu, { gpu, ...unused }]))
    this.#settings = settings
    this.#context = context
  }

  hasArenaOn(gpu: number): boolean {
    return this.isEnabled && this.usages.has(gpu)
  }

  /** For a GPU that `hasArenaOn`. The arena may be lost or given up in any later turn in which it is not in use. */
  async open(gpu: number): Promise<GpuArena> {
    const { arena } = this.usages.get(gpu)!
    if (arena) return arena
    if (!this.#opening.has(gpu)) this.#opening.set(gpu, this.#create(gpu))
    return this.#opening.get(gpu)!
  }

  /** Undefined once it has been lost. */
  find(id: number): GpuArena | undefined {
    return [...this.usages.values()].find(({ arena }) => arena?.id === id)?.arena
  }

  tablesOffsetOf(gpu: number): number {
    const settings = this.#settings
    return this.#context.file.gpuTablesOffset + settings.gpus.indexOf(gpu) * tableBytes(maxBytesOf(settings))
  }

  reserve(memory: GpuMemory | undefined, byteLength: number): Block {
    return ((memory as GpuArena | undefined) ?? this.#context.file.arena).reserve(byteLength)
  }

  copy(memory: GpuMemory, target: Block, parts: readonly Extent[], done: CopyListener): void {
    const { clock } = this.#context
    const placeOf = (block: Block) => (block.gpuMemory === memory ? [memory.id, block.offset] : [0, block.hostOffset])
    const [toMemory, toOffset] = placeOf(target) as [number, number]
    let filledBytes = 0
    const copies = parts.map(({ block, start, byteLength }): WireCopy => {
      const [from, offset] = placeOf(block) as [number, number]
      return [toMemory, toOffset + (filledBytes += byteLength) - byteLength, from, offset + start, byteLength]
    })
    const giveUp = (): void => void this.#processes.get(memory)!.kill(`a copy took over ${COPY_TIMEOUT_US / 1e6} s`)
    const timer = clock.at(clock.nowUs() + COPY_TIMEOUT_US, giveUp)
    const finish: CopyListener = (failure) => (timer.cancel(), done(failure))
    ;(memory as GpuArena).allocation.link.request('copy', { gpu: memory.gpu, copies }).then(
      () => finish(undefined),
      (error: unknown) => finish(memory.isLost ? lossOf(memory) : toFailure(error)),
    )
  }

  async #create(gpu: number): Promise<GpuArena> {
    const { budget, log } = this.#context
    const usage = this.usages.get(gpu)!
    const host = this.#context.hostOf(gpu)
    let arena: GpuArena | undefined
    let isOpening = true
    const onExit = (): void => {
      if (usage.arena === arena) usage.arena = undefined
      arena?.lose()
      // The process's other jobs end in this turn too, and what waits for room is to see that.
      queueMicrotask(() => budget.recheck())
    }
    host.addUser({
      onExit,
      get isInUse() {
        return isOpening || (arena?.isInUse ?? false)
      },
    })
    try {
      arena = usage.arena = await this.#allocate(gpu, await host.whenRunning())
      // A block is often freed just before the next is taken.
      arena.onFree = () => arena!.isInUse || setImmediate(() => host.stopIfUnused())
      log.info({ device: `gpu:${gpu}` }, `tensors on gpu:${gpu} have a memory budget of ${arena.capacityBytes} bytes`)
      return arena
    } catch (error) {
      const message = `cannot reserve the memory budget of GPU ${gpu} (--gpu-memory-budget): ${messageOf(error)}`
      throw new ConsortError('UNAVAILABLE', message)
    } finally {
      this.#opening.delete(gpu)
      // Whoever has asked for it takes it first.
      setImmediate(() => ((isOpening = false), host.stopIfUnused()))
    }
  }

  async #allocate(gpu: number, process: ProcessLink): Promise<GpuArena> {
    const { file, module } = this.#context
    const worker = process.addWorker([module])
    const link = worker as unknown as Requester<CopyOperations>
    const id = ++this.#lastId
    const maxFreeShare = this.#settings.budgetBytes === undefined ? DEFAULT_FREE_SHARE : undefined
    try {
      await worker.opened
      const wanted = { memory: id, gpu, byteLength: maxBytesOf(this.#settings), maxFreeShare }
      const { handle, address, byteLength } = await link.request('createMemory', wanted)
      const { buffer, start } = file.arena.memory
      const at = start + this.tablesOffsetOf(gpu)
      new Uint8Array(buffer, at, tableBytes(byteLength)).fill(0)
      const arena = new GpuArena(gpuArenaMemory(gpu, byteLength, buffer, at), { id, gpu, handle, address, link })
      this.#processes.set(arena, process)
      return arena
    } catch (error) {
      worker.retire()
      throw error
    }
  }
}

function maxBytesOf({ budgetBytes = MAX_DEFAULT_BYTES }: GpuSettings): number {
  return budgetBytes - (budgetBytes % PAGE_BYTES)
}
