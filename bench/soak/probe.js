// Loaded into the server, which has no route for this, and into each thread of its Node hosts. On SIGUSR2 a process
// collects the garbage of all its threads, and says what is left of its main thread's heap.
import process from 'node:process'
import { setImmediate } from 'node:timers/promises'
import { BroadcastChannel } from 'node:worker_threads'

process.env.NODE_OPTIONS = `--expose-gc --import=${import.meta.url}`
const threads = new BroadcastChannel('soak').unref()
threads.onmessage = collect
process.on('SIGUSR2', async () => {
  threads.postMessage('collect')
  await collect()
  process.stderr.write(`${JSON.stringify({ soakHeapBytes: process.memoryUsage().heapUsed })}\n`)
})

/** What the first collection finalizes, the second frees. */
async function collect() {
  globalThis.gc?.()
  await setImmediate()
  globalThis.gc?.()
}
