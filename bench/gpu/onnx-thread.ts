// One instance of the bare loop. Every tensor has a fixed place on the GPU and is bound once, and only the first input
// and the last output are copied, through pinned memory.
import { readFileSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { cuda } from '../../packages/backends/dist/cuda/driver.js'
import { loadApi, type Pointer } from '../../packages/backends/dist/onnx/api.js'
import { ARENA_ALLOCATOR } from '../../packages/backends/dist/onnx/environment.js'
import { ELEMENT_TYPES } from '../../packages/backends/dist/onnx/types.js'
import { byteLengthOf } from '../../packages/tensor/dist/index.js'
import type { InstanceReport, LoopJob } from './bare.ts'

export interface ThreadJob extends LoopJob {
  readonly library: string
  /** One for each step. */
  readonly sessions: readonly Pointer[]
}

const { library, sessions, steps, batchSize, inputFile } = workerData as ThreadJob
const api = loadApi(library)
cuda.useGpu(0)
const stream = cuda.createStream()
const memoryInfo = api.createMemoryInfo('Cuda', ARENA_ALLOCATOR, 0, 0)
const runOptions = api.createRunOptions()

const tensors = [steps[0]!.input, ...steps.map(({ output }) => output)].map(({ datatype, dims }) => {
  const shape = [batchSize, ...dims]
  const byteLength = byteLengthOf(datatype, shape)
  const address = cuda.allocate(byteLength)
  const sizes = BigInt64Array.from(shape, BigInt)
  const value = api.wrapTensor(memoryInfo, BigInt(address), byteLength, sizes, shape.length, ELEMENT_TYPES[datatype])
  return { address, byteLength, value }
})
const bindings = sessions.map((session, step) => {
  const binding = api.createBinding(session)
  api.bindInput(binding, Buffer.from('X\0'), tensors[step]!.value)
  api.bindOutput(binding, Buffer.from('Y\0'), tensors[step + 1]!.value)
  return binding
})
const [first, last] = [tensors[0]!, tensors.at(-1)!]
const [input, output] = [cuda.allocatePinned(first.byteLength), cuda.allocatePinned(last.byteLength)]
input.bytes.set(readFileSync(inputFile))

function runBatch(): void {
  cuda.upload(first.address, input.address, first.byteLength, stream)
  // A session has streams of its own, which do not wait for this one. Its run ends only when they have finished.
  cuda.synchronize(stream)
  sessions.forEach((session, step) => api.runBound(session, runOptions, bindings[step]))
  cuda.download(output.address, last.address, last.byteLength, stream)
  cuda.synchronize(stream)
}

parentPort!.on('message', (seconds: number) => {
  output.bytes.fill(0)
  const latenciesMs: number[] = []
  const start = performance.now()
  let elapsedMs = 0
  do {
    runBatch()
    const sinceStart = performance.now() - start
    latenciesMs.push(sinceStart - elapsedMs)
    elapsedMs = sinceStart
  } while (elapsedMs < 1000 * seconds)
  const values = new Float32Array(Uint8Array.from(output.bytes).buffer)
  parentPort!.postMessage({ elapsedMs, latenciesMs, output: [...values] } satisfies InstanceReport)
})
