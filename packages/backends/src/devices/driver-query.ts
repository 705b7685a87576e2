// A process that asks NVIDIA's driver what CUDA sees, and writes the answer as JSON. The coordinator never loads CUDA.
import { messageOf } from '@consort/tensor'
import { cuda } from '../cuda/driver.ts'
import type { DriverReport } from './discover.ts'

function query(): DriverReport {
  if (!cuda.start()) return {}
  const format = (uuid: Buffer): string => uuid.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, 'GPU-$1-$2-$3-$4-')
  const gpuUuids = Array.from({ length: cuda.deviceCount() }, (_, id) => format(cuda.uuidOf(id)))
  return { gpuUuids, driverCudaVersion: cuda.version() }
}

try {
  console.log(JSON.stringify(query()))
} catch (error) {
  console.error(messageOf(error))
  process.exitCode = 1
}
