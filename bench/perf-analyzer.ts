// Load over gRPC from perf_analyzer, Triton's own client.
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { checkOverGrpc } from './grpc.ts'
import type { Contender, Load, Sample } from './measure.ts'
import { scratchFolder } from './scratch.ts'
import type { Workload } from './workloads.ts'

export interface Program {
  readonly command: string
  readonly env?: NodeJS.ProcessEnv
}

/** It reports on three windows, and each lasts a fifth longer than the interval that it is given. */
const INTERVALS_IN_A_RUN = 3 * 1.2
/** So that any three windows count as stable. Rounds and their median deal with noise. */
export const ANY_VARIATION = '--stability-percentage=100000'
const GRACE_SECONDS = 60

/** Runs with the answer checked before and after. perf_analyzer makes up its own inputs, and reads no answer. */
export function underPerfAnalyzer(program: Program, address: string, workload: Workload): Contender {
  return async (load) => {
    await checkOverGrpc(address, workload)
    const sample = await run(program, address, workload.name, load)
    await checkOverGrpc(address, workload)
    return sample
  }
}

/** Gives what it printed. Fails if any request does. */
export async function runPerfAnalyzer({ command, env }: Program, args: string[], timeout: number): Promise<string> {
  const { stdout, stderr } = await promisify(execFile)(command, args, { env, timeout, killSignal: 'SIGKILL' })
  // A request that fails in the last window is only mentioned, and the exit status is 0.
  if (stderr.includes('had error')) throw new Error(stderr)
  return stdout
}

/** Its calls are synchronous, with a thread for each. */
async function run(program: Program, address: string, model: string, load: Load): Promise<Sample> {
  const report = join(scratchFolder(), 'report.csv')
  const intervalMs = Math.round((1000 * load.seconds) / INTERVALS_IN_A_RUN)
  const target = ['-i', 'grpc', '-u', address, '-m', model, '-f', report]
  const args = [
    ...target,
    `--concurrency-range=${load.connections}`,
    `--measurement-interval=${intervalMs}`,
    ANY_VARIATION,
  ]
  await runPerfAnalyzer(program, args, 1000 * (load.seconds + GRACE_SECONDS)).catch((error: Error) => {
    throw new Error(`${model} failed under load: ${error.message}`, { cause: error })
  })

  const [headings, figures] = readFileSync(report, 'utf8')
    .split('\n')
    .map((line) => line.split(','))
  const figure = (heading: string) => {
    const value = Number(figures?.[headings!.indexOf(heading)])
    if (value > 0) return value
    throw new Error(`perf_analyzer reported no ${heading} for ${model}`)
  }
  return {
    perSecond: figure('Inferences/Second'),
    p50Ms: figure('p50 latency') / 1000,
    p99Ms: figure('p99 latency') / 1000,
  }
}
