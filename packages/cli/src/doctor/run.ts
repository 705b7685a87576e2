import { paintFor } from '../terminal.ts'
import { examineDevices } from './devices.ts'
import { formatFindings } from './finding.ts'
import { examineLibraries, examineOnnxRuntime } from './libraries.ts'
import { createProber } from './prober.ts'
import { examinePython } from './python.ts'
import { examineMemory, examineNode, examineSharedMemory } from './system.ts'

export interface DoctorFlags {
  readonly python?: string
  readonly json?: boolean
}

/** Writes the report, and gives the exit status. */
export async function doctor(version: string, { python, json }: DoctorFlags): Promise<number> {
  // A broken driver is one finding, and must not fail the models that run on the CPU.
  const ask = createProber({ ...process.env, CUDA_VISIBLE_DEVICES: '' })
  const [memory, ...rest] = await Promise.all([
    examineMemory(ask),
    examineOnnxRuntime(ask),
    examineDevices(),
    examinePython(python, ask),
    ...examineLibraries(ask),
  ])
  const findings = [examineNode(), memory, examineSharedMemory(), ...rest.flat()]
  const ok = findings.every(({ status }) => status !== 'failed')
  console.log(
    json
      ? JSON.stringify({ version, ok, findings }, undefined, 2)
      : `Consort ${version}\n\n${formatFindings(findings, paintFor(process.stdout))}`,
  )
  return ok ? 0 : 1
}
