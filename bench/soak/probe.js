// Loaded into the server, which has no route for this, and into each thread of its Node hosts. On SIGUSR2 a process
// collects the garbage of all its threads, and says what is left of its main thread's heap.
import process from 'node:process'
import { setImmediate } from 'node:timers/promises'
import { getHeapCodeStatistics } from 'node:v8'
import { BroadcastChannel } from 'node:worker_threads'

process.env.NODE_OPTIONS = `--expose-gc --import=${import.meta.url}`
const threads = new BroadcastChannel('soak').unref()
threads.onmessage = collect
process.on('SIGUSR2', async () => {
  threads.postMessage('collect')
  await collect()
  process.stderr.write(`${JSON.stringify({ soakHeapBytes: dataBytes() })}\n`)
})

/** V8 goes on compiling rare paths for as long as a soak lasts, so its code is left out. */
function dataBytes() {
  const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } = getHeapCodeStatistics()
  return process.memoryUsage().heapUsed - code - bytecode
}

/** What the first collection finalizes, the second frees. */
async function collect() {
  globalThis.gc?.()
  await setImmediate()
  globalThis.gc?.()
}
