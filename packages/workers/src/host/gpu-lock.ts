// Capturing a CUDA graph fails if another thread of the process allocates or synchronises meanwhile. So all work on a
// GPU holds this lock as a reader, and a capture holds it alone.
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads'

const KEY = 'consort.gpuLock'
const [READERS, WRITER] = [0, 1]
/** A capture keeps new work waiting for this long at most, while work that has begun ends. */
const MAX_WAIT_MS = 100

const words = (): Int32Array => getEnvironmentData(KEY) as Int32Array

/** For a host's main thread, before it starts any other. */
export function createGpuLock(): void {
  setEnvironmentData(KEY, new Int32Array(new SharedArrayBuffer(8)))
}

export function usingGpu<T>(work: () => T): T {
  while (!tryEnter()) Atomics.wait(words(), WRITER, 1)
  try {
    return work()
  } finally {
    leave()
  }
}

/** The same for the main thread, which must not block. */
export async function usingGpuLater<T>(work: () => Promise<T>): Promise<T> {
  while (!tryEnter()) await Atomics.waitAsync(words(), WRITER, 1).value
  return work().finally(leave)
}

/** From within `usingGpu`. It gives undefined, and does nothing, if other work has not ended in time. */
export function usingGpuAlone<T>(work: () => T): T | undefined {
  const lock = words()
  if (Atomics.compareExchange(lock, WRITER, 0, 1) !== 0) return undefined
  try {
    const endMs = performance.now() + MAX_WAIT_MS
    for (let readers; (readers = Atomics.load(lock, READERS)) > 1;) {
      if (Atomics.wait(lock, READERS, readers, endMs - performance.now()) === 'timed-out') return undefined
    }
    return work()
  } finally {
    Atomics.store(lock, WRITER, 0)
    Atomics.notify(lock, WRITER)
  }
}

function tryEnter(): boolean {
  Atomics.add(words(), READERS, 1)
  if (Atomics.load(words(), WRITER) === 0) return true
  leave()
  return false
}

function leave(): void {
  Atomics.sub(words(), READERS, 1)
  Atomics.notify(words(), READERS)
}
