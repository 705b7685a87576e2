// The parent's side of the probes.
import { execFile } from 'node:child_process'
import { PROBE_COMMAND } from '../commands/doctor.ts'
import { ANSWER_MARK, type Answer, type Probe } from './probes.ts'

const TIMEOUT_MS = 120_000

export type Ask = (...probe: Probe) => Promise<Answer>

/** Probes that are asked for in the same turn of the event loop share a process. */
export function createProber(env: NodeJS.ProcessEnv): Ask {
  let batch: { probes: Probe[]; answers: Promise<Answer[]> } | undefined
  return async (...probe) => {
    const { probes, answers } = (batch ??= {
      probes: [],
      answers: new Promise(setImmediate).then(() => {
        const { probes } = batch!
        batch = undefined
        return runProbes(probes, env)
      }),
    })
    const index = probes.push(probe) - 1
    return (await answers)[index]!
  }
}

/** If the process dies, that is the answer of the probe that it had come to, and another takes on the rest. */
async function runProbes(probes: readonly Probe[], env: NodeJS.ProcessEnv): Promise<Answer[]> {
  if (probes.length === 0) return []
  const { output, ending } = await runChild(probes, env)
  const answers = output
    .split('\n')
    .filter((line) => line.startsWith(ANSWER_MARK))
    .map((line) => JSON.parse(line.slice(ANSWER_MARK.length)) as Answer)
  if (answers.length < probes.length) answers.push({ works: false, text: ending })
  return [...answers, ...(await runProbes(probes.slice(answers.length), env))]
}

function runChild(probes: readonly Probe[], env: NodeJS.ProcessEnv): Promise<{ output: string; ending: string }> {
  const args = [process.argv[1]!, PROBE_COMMAND, JSON.stringify(probes)]
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      args,
      { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' },
      (error, output, complaints) => {
        const how = error?.killed
          ? `gave no answer in ${TIMEOUT_MS / 1000} s`
          : `crashed with ${error?.signal ?? `status ${error?.code ?? 0}`}`
        const lastWords = complaints.trim().split('\n').at(-1)
        resolve({ output, ending: `the process that tried it ${how}${lastWords ? `: ${lastWords}` : ''}` })
      },
    )
  })
}
