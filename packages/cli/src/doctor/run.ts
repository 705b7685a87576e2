import { paintFor } from '../terminal.ts'
import { examineDevices } from './devices.ts'
import { formatFindings } from './finding.ts'
import { examineFrameworks } from './frameworks.ts'
import { examineLibraries, examineOnnxRuntime } from './libraries.ts'
import { examineLlama } from './llama.ts'
import { examinePython } from './python.ts'
import { examineMemory, examineNode } from './system.ts'

export interface DoctorFlags {
  readonly python?: string
  readonly json?: boolean
}

/** Writes the report, and gives the exit status. */
export async function doctor(version: string, { python, json }: DoctorFlags): Promise<number> {
  const devices = await examineDevices()
  // A broken driver is one finding, and must not fail the models that run on the CPU.
  process.env.CUDA_VISIBLE_DEVICES = ''
  const [onnx, interpreter, ...rest] = await Promise.all([
    examineOnnxRuntime(),
    examinePython(python),
    ...examineLibraries(),
    examineLlama(),
  ])
  const frameworks = interpreter.status === 'ok' ? [await examineFrameworks(python)] : []
  const findings = [examineNode(), examineMemory(), onnx, ...devices, interpreter, ...frameworks, ...rest]
  const ok = findings.every(({ status }) => status !== 'failed')
  console.log(
    json
      ? JSON.stringify({ version, ok, findings }, undefined, 2)
      : `Consort ${version}\n\n${formatFindings(findings, paintFor(process.stdout))}`,
  )
  return ok ? 0 : 1
}
