import { execFile, execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { PYTHON } from '../python.ts'

export const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Runs a Python file of this folder that reads and prints JSON. */
export function python(file: string, job: unknown, ...args: string[]) {
  const options = { input: JSON.stringify(job), encoding: 'utf8', maxBuffer: 2 ** 28 } as const
  return JSON.parse(execFileSync(PYTHON, [fromRoot(`scripts/test/${file}`), ...args], options))
}

/** Each job's ports as Python's onnx reads them and, if it has inputs, its outputs. */
export function runOnnx(jobs: { model: Uint8Array; inputs?: object }[]) {
  const encoded = jobs.map((job) => ({ ...job, model: Buffer.from(job.model).toString('base64') }))
  return python('run_onnx.py', encoded)
}

export function runScript(script: string, args: string[], env = {}) {
  return new Promise<{ status: unknown; output: string }>((resolve) => {
    const options = { cwd: fromRoot(''), env: { ...process.env, ...env } }
    execFile(process.execPath, ['--import=tsx', script, ...args], options, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, output: stdout + stderr }),
    )
  })
}
