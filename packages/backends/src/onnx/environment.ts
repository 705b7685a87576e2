// What the sessions of one host share: a pool of threads, and one arena for the CPU tensors inside their runs.
import { libcFunction, trimHeap } from '@consort/workers/host'
import type { Api, Pointer } from './api.ts'
import { IDENTITY_MODEL } from './encode.ts'
import { ELEMENT_TYPES } from './types.ts'

/** Its errors reach us as exceptions; its own log would write them again. */
const FATAL_ONLY = 4
const [POWERS_OF_TWO, DEFAULT] = [0, -1]
export const ARENA_ALLOCATOR = 1
export const SHRINK_ARENAS = 'memory.enable_memory_arena_shrinkage'

const [SCHED_OTHER, SCHED_BATCH] = [0, 3]

const setScheduler = libcFunction('int sched_setscheduler(int, int, void *)')
/** Of this thread alone. */
const setPolicy = (policy: number) => process.platform === 'linux' && setScheduler(0, policy, new Int32Array(1))

export class OnnxEnvironment {
  readonly api: Api
  readonly handle: Pointer
  /** No model may run before this has resolved. */
  readonly shrinker: Promise<() => Promise<void>>

  constructor(api: Api, cores: number) {
    const threading = api.createThreadingOptions()
    api.setGlobalIntraOpThreads(threading, cores)
    api.setGlobalInterOpThreads(threading, 1)
    api.setGlobalSpinning(threading, 0)
    this.api = api
    // The pool's threads inherit this policy. They then take an idle core at once, and never preempt a busy one.
    setPolicy(SCHED_BATCH)
    this.handle = api.createEnv(FATAL_ONLY, 'consort', threading)
    setPolicy(SCHED_OTHER)
    // With regions of the size that is asked for, inputs that grow by a token would each take a new one.
    const arena = api.createArenaConfig(0, POWERS_OF_TWO, DEFAULT, DEFAULT)
    api.registerAllocator(this.handle, api.createCpuMemoryInfo(ARENA_ALLOCATOR, 0), arena)
    this.shrinker = this.#prepareShrink()
  }

  /** Gives the memory that no run is using back to the system. */
  async trim(): Promise<void> {
    await this.shrinker.then((shrink) => shrink())
    await trimHeap()
  }

  /** ONNX Runtime shrinks an arena only at the end of a run, so this runs a model that does nothing. */
  async #prepareShrink(): Promise<() => Promise<void>> {
    const { api } = this
    const options = api.createSessionOptions()
    api.useGlobalThreads(options)
    api.addSessionEntry(options, 'session.use_env_allocators', '1')
    const session = await api.createSessionFromBytes(this.handle, IDENTITY_MODEL, IDENTITY_MODEL.length, options)
    const runOptions = api.createRunOptions()
    api.addRunEntry(runOptions, SHRINK_ARENAS, 'cpu:0')
    const input = BigUint64Array.of(
      api.createTensor(api.defaultAllocator(), BigInt64Array.of(1n), 1, ELEMENT_TYPES.FP32),
    )
    const shrink = async () => api.releaseValue(await api.runLater(session, runOptions, ['X'], input, 1, ['Y'], 1))
    // The arena never gives its first region back, so this makes it a small one.
    await shrink()
    return shrink
  }
}
