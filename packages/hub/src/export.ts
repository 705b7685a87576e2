// Runs exporter/export_onnx.py, which is the only use of Python.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { findInterpreter, installCommand, missingFrom, type Interpreter } from '@consort/backends'
import { messageOf } from '@consort/tensor'
import type { Context } from './context.ts'

/** The script's `Job`. */
export interface ExportJob {
  readonly source: string
  readonly target: string
  readonly task: 'embedding' | 'text-classification' | 'image-classification'
  readonly tokenizer_target?: string
  readonly max_length?: number
  readonly pad_id?: number | undefined
  readonly image_shape?: readonly number[]
}

/** The published package has it in the same place relative to this code. */
const SCRIPT = fileURLToPath(new URL('../exporter/export_onnx.py', import.meta.url))
const PACKAGES = ['torch', 'transformers', 'onnx', 'onnxruntime']
const ENVIRONMENT = {
  HF_HUB_OFFLINE: '1',
  HF_HUB_DISABLE_TELEMETRY: '1',
  HF_HUB_DISABLE_PROGRESS_BARS: '1',
  ORT_DISABLE_TELEMETRY: '1',
  HF_TOKEN: undefined,
  HUGGING_FACE_HUB_TOKEN: undefined,
}

/** `need` says why the model must be exported. */
export async function findExporter({ python }: Context, need: string): Promise<Interpreter> {
  const intro = `${need}, so it must be exported once with Python`
  const interpreter = await findInterpreter(python).catch((error: unknown) => {
    throw new Error(`${intro}, but ${messageOf(error)}`)
  })
  const wanted = PACKAGES.map((name) => ({ module: name, package: name }))
  const missing = await missingFrom(interpreter, wanted)
  if (missing.length === 0) return interpreter
  throw new Error(
    `${intro}. Run \`${installCommand(interpreter, missing)}\`, or name another environment with --python`,
  )
}

export async function runExport({ command, env }: Interpreter, job: ExportJob, context: Context): Promise<void> {
  const { signal } = context
  signal.throwIfAborted()
  context.onStep('exporting it to ONNX, and checking that against transformers')
  const child = spawn(command, [SCRIPT, JSON.stringify(job)], {
    env: { ...env, ...ENVIRONMENT },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  // `spawn`'s own `signal` would not wait for the process to end, and it might write after its folder has been removed.
  const kill = () => child.kill('SIGKILL')
  signal.addEventListener('abort', kill)
  const [errors] = await Promise.all([text(child.stderr), once(child, 'close')])
  signal.removeEventListener('abort', kill)
  signal.throwIfAborted()
  if (child.exitCode === 0) return
  const reason = child.signalCode ? `Python was ended by ${child.signalCode}` : errors.trim().split('\n').at(-1)
  throw new Error(`it could not be exported to ONNX: ${reason || `Python exited with status ${child.exitCode}`}`)
}
