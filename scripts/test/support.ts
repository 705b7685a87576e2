import { execFile, execFileSync } from 'node:child_process'
import { readFileSync, symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import type { Source } from '../examples/hub.ts'
import { PYTHON } from '../python.ts'

export const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Runs a Python file of this folder that reads and prints JSON. */
export function python(file: string, job: unknown, ...args: string[]) {
  // OpenBLAS's threads spin while they wait for each other, which is very slow beside other tests.
  const env = { ...process.env, OPENBLAS_NUM_THREADS: '1' }
  const options = { input: JSON.stringify(job), env, encoding: 'utf8', maxBuffer: 2 ** 28 } as const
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

/** Where set-up keeps a file of the catalog. */
export const downloaded = ({ sha256 }: Source) => fromRoot(`.cache/downloads/${sha256}`)

/** Makes `folder` a repository of some examples, which are named by their paths in models/. */
export function linkExamples(folder: string, paths: string[]) {
  for (const path of paths) symlinkSync(fromRoot(`models/${path}`), join(folder, basename(path)), 'junction')
  return folder
}

/** Runs the shell commands of docs/examples.md that call `path`, and gives what they print. */
export async function runManual(path: string, port: number, cwd?: string) {
  const blocks = [...readFileSync(fromRoot('docs/examples.md'), 'utf8').matchAll(/```sh\n(.*?)```/gs)]
  const [, commands] = blocks.find(([block]) => block.includes(path))!
  const options = { cwd, env: { ...process.env, no_proxy: '127.0.0.1' } }
  const script = commands.replaceAll('localhost:8000', `127.0.0.1:${port}`)
  return (await promisify(execFile)('sh', ['-ec', script], options)).stdout
}
