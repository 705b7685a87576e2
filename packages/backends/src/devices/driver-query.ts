// A process that asks NVIDIA's driver what CUDA sees, and writes the answer as JSON. The coordinator never loads CUDA.
import { messageOf } from '@consort/tensor'
import koffi from 'koffi'
import type { DriverReport } from './discover.ts'

const STUB_LIBRARY = 34
const NO_DEVICE = 100

function query(): DriverReport {
  const driver = koffi.load('libcuda.so.1')
  const call = (signature: string, ...args: unknown[]) => driver.func(`int ${signature}`)(...args) as number
  const check = (status: number): void => {
    if (status === 0) return
    const name = [null]
    call('cuGetErrorName(int, _Out_ const char **)', status, name)
    throw new Error(`${name[0] ?? 'unknown error'}, code ${status}`)
  }
  const integer = (signature: string, ...args: unknown[]): number => {
    const value = new Int32Array(1)
    check(call(signature, value, ...args))
    return value[0]!
  }

  const status = call('cuInit(unsigned int)', 0)
  if (status === NO_DEVICE || status === STUB_LIBRARY) return {}
  check(status)
  const gpuUuids = Array.from({ length: integer('cuDeviceGetCount(int *)') }, (_, id) => {
    const uuid = Buffer.alloc(16)
    // For a MIG instance this gives its GPU's UUID, which is the one that nvidia-smi has figures for, and `_v2` does not.
    check(call('cuDeviceGetUuid(void *, int)', uuid, integer('cuDeviceGet(int *, int)', id)))
    return uuid.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, 'GPU-$1-$2-$3-$4-')
  })
  return { gpuUuids, driverCudaVersion: integer('cuDriverGetVersion(int *)') }
}

try {
  console.log(JSON.stringify(query()))
} catch (error) {
  console.error(messageOf(error))
  process.exitCode = 1
}
