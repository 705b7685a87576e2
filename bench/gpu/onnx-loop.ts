// The process of an ONNX workload's bare loop (see bare.ts). Each instance is a thread with sessions of its own, which
// have the options that the server gives a model by default.
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { Worker } from 'node:worker_threads'
import { cudaRuntime } from '../../packages/backends/dist/cuda/runtime.js'
import { loadApi } from '../../packages/backends/dist/onnx/api.js'
import { OnnxEnvironment } from '../../packages/backends/dist/onnx/environment.js'
import { readOnnxHeader } from '../../packages/backends/dist/onnx/header.js'
import { sessionSettings } from '../../packages/backends/dist/onnx/options.js'
import { createSession } from '../../packages/backends/dist/onnx/session.js'
import type { LoopJob } from './bare.ts'
import type { ThreadJob } from './onnx-thread.ts'

/** Node 20 does not pass a loader on to a thread. */
const THREAD = `import('tsx/esm/api').then((tsx) => (tsx.register(), import('${new URL('onnx-thread.ts', import.meta.url)}')))`

const job = JSON.parse(process.argv[2]!) as LoopJob
const { library } = cudaRuntime()!
const environment = new OnnxEnvironment(loadApi(library), 1)
await environment.shrinker
const settings = sessionSettings({ parameters: {} } as Parameters<typeof sessionSettings>[0])

const threads: Worker[] = []
while (threads.length < job.instances) {
  const sessions: bigint[] = []
  for (const { path } of job.steps) {
    const source = { name: path, library, cores: 1, gpu: 0, path, weights: [], settings, header: readOnnxHeader(path) }
    sessions.push((await createSession(environment, source)).session)
  }
  const workerData: ThreadJob = { ...job, library, sessions }
  threads.push(new Worker(THREAD, { eval: true, execArgv: [], workerData }))
}

for await (const seconds of createInterface(process.stdin)) {
  const reports = threads.map(async (thread) => {
    thread.postMessage(Number(seconds))
    return (await once(thread, 'message'))[0]
  })
  console.log(JSON.stringify(await Promise.all(reports)))
}
process.exit()
