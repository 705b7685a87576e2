import { FEWEST_CPU_WORKERS, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { boolean, byteSize, idList, integer } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface DeviceFlags {
  readonly gpus?: number[]
  readonly gpuMemoryBudget?: number
  readonly strictDevices?: boolean
  readonly cpuWorkers?: number
  readonly mergeSteps: boolean
}

export const deviceFlags: FlagGroup<DeviceFlags> = {
  title: 'Devices',
  declare: (command) =>
    command
      .option('--gpus <ids>', 'use only these GPUs, such as 0,2', idList)
      .option(
        '--gpu-memory-budget <size>',
        "each GPU's memory for tensors between steps; 0 keeps them on the host (default: an eighth of what is free)",
        (text) => (text === '0' ? 0 : byteSize(SMALLEST_BUDGET_BYTES)(text)),
      )
      .option('--strict-devices [bool]', 'refuse KIND_GPU with no GPU, and ONNX on GPUs with no CUDA', boolean)
      .option(
        '--cpu-workers <count>',
        'threads that the ONNX models of a device share (default: one a core)',
        integer(FEWEST_CPU_WORKERS, 1024),
      )
      .option('--merge-steps <bool>', 'run chains of quick steps on one thread', boolean, true),
  runtime: ({ gpus, gpuMemoryBudget, strictDevices, cpuWorkers, mergeSteps }) => ({
    gpus,
    gpuMemoryBudget,
    strictDevices,
    cpuWorkers,
    mergeSteps,
  }),
}
