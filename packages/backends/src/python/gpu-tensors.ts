import type { ConfigMessage, Report } from '@consort/config'

/** Whether a Python model takes inputs on a GPU. What is wrong goes to `report`. */
export function wantsGpuTensors({ parameters }: ConfigMessage, report?: Report): boolean {
  const forcesCpu = parameters.FORCE_CPU_ONLY_INPUT_TENSORS?.string_value
  if (forcesCpu === undefined) return parameters.force_gpu_memory_type?.string_value.toUpperCase() === 'GPU'
  if (forcesCpu !== 'yes' && forcesCpu !== 'no') {
    const message = `parameter FORCE_CPU_ONLY_INPUT_TENSORS is '${forcesCpu}', which counts as 'yes'`
    report?.warning('no-effect', ['parameters', 'FORCE_CPU_ONLY_INPUT_TENSORS'], message, { fix: "use 'yes' or 'no'" })
  }
  return forcesCpu === 'no'
}
