// A workload with no server around it. It has a process of its own, which needs CUDA's libraries on its path, and whose
// crash must not end the bench. That process reads a line with a number of seconds, runs batches for so long and at least
// once, and prints a line of JSON with a report from each instance.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { cudaRuntime } from '../../packages/backends/dist/index.js'
import { quantile, type Sample } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot } from '../servers.ts'
import { splitRows, type Rows } from './answers.ts'
import type { Port, ResnetSizes } from './networks.ts'
import { INSTANCES, type GpuWorkload } from './workloads.ts'

export interface LoopJob {
  readonly inputFile: string
  readonly batchSize: number
  readonly instances: number
  readonly steps: readonly { readonly path: string; readonly input: Port; readonly output: Port }[]
  readonly torchSizes: ResnetSizes | undefined
}

export interface InstanceReport {
  readonly elapsedMs: number
  readonly latenciesMs: number[]
  /** Of its last batch. */
  readonly output: number[]
}

export interface BareLoop {
  /** Gives each instance's last answers too. The rate counts rows, and the latencies are those of a batch. */
  run(seconds: number): Promise<Sample & { readonly answers: readonly Rows[] }>
  stop(): Promise<void>
}

const KEPT_CHARACTERS = 2000

/** `python` runs a workload whose steps are PyTorch's. */
export function startBareLoop(workload: GpuWorkload, repository: string, python = ''): BareLoop {
  const { batchSize, torchSizes } = workload
  const inputFile = join(scratchFolder(), 'input')
  writeFileSync(inputFile, Buffer.concat(Array.from({ length: batchSize }, (_, index) => workload.row(index))))
  const steps = workload.steps.map((step) => ({ ...step, path: join(repository, step.model, '1/model.onnx') }))
  const job = JSON.stringify({ inputFile, batchSize, instances: INSTANCES, steps, torchSizes } satisfies LoopJob)
  const child = torchSizes
    ? spawn(python, ['-B', fromRoot('bench/gpu/torch/loop.py'), job])
    : spawn(process.execPath, ['--import=tsx', fromRoot('bench/gpu/onnx-loop.ts'), job], {
        cwd: fromRoot(''),
        env: { ...process.env, ...cudaRuntime()?.env },
      })
  return driveLoop(child, batchSize)
}

/** `child` has just been started, and speaks as the top of this file says. */
export function driveLoop(child: ChildProcessWithoutNullStreams, batchSize: number): BareLoop {
  const kill = () => child.kill('SIGKILL')
  process.once('exit', kill)
  let log = ''
  child.stderr.on('data', (chunk) => (log = `${log}${chunk}`.slice(-KEPT_CHARACTERS)))
  // `run` reports a process that has not started or has ended, when it finds no line to read.
  for (const emitter of [child, child.stdin]) emitter.on('error', (error: Error) => (log += `\n${error.message}`))
  const closed = new Promise((resolve) => child.once('close', resolve)).then(() => process.off('exit', kill))
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()

  async function readReport(): Promise<InstanceReport[]> {
    // A library may print too.
    for (let line; !(line = await lines.next()).done;) if (line.value.startsWith('[{')) return JSON.parse(line.value)
    await closed
    throw new Error(`the bare loop ended with ${child.signalCode ?? `status ${child.exitCode}`}:\n${log.trim()}`)
  }

  return {
    async run(seconds) {
      child.stdin.write(`${seconds}\n`)
      const reports = await readReport()
      const latenciesMs = reports.flatMap((report) => report.latenciesMs)
      return {
        perSecond: (1000 * batchSize * latenciesMs.length) / Math.max(...reports.map(({ elapsedMs }) => elapsedMs)),
        p50Ms: quantile(latenciesMs, 0.5),
        p99Ms: quantile(latenciesMs, 0.99),
        answers: reports.map(({ output }) => splitRows(output, batchSize)),
      }
    },
    async stop() {
      kill()
      await closed
    },
  }
}
