// Loaded into the server, which has no route for this. On SIGUSR2 it collects the garbage, and says what is left.
import process from 'node:process'
import { setImmediate } from 'node:timers/promises'

process.on('SIGUSR2', async () => {
  // What the first collection finalizes, the second frees.
  globalThis.gc?.()
  await setImmediate()
  globalThis.gc?.()
  process.stderr.write(`${JSON.stringify({ soakHeapBytes: process.memoryUsage().heapUsed })}\n`)
})
