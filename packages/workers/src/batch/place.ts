import { ConsortError, toFailure } from '@consort/tensor'
import { GpuBytes, type Bytes, type GpuWorkspace } from '../host/gpu-memory.ts'
import type { InstanceCall, Values } from '../host/instance.ts'
import type { StepRun } from '../host/step-run.ts'
import type { ModelSpec } from '../protocol/operations.ts'

/** Moves a request's outputs out of the workspace: to the GPU's arena if they are wanted there, and else to the host's. */
export function placeOutputs(
  spec: ModelSpec,
  outputs: Values<Bytes>,
  { gpuOutputs }: InstanceCall<Bytes>,
  step: StepRun,
  gpu: GpuWorkspace,
): Values<Bytes> {
  return outputs.map((output, index) => {
    if (!(output?.bytes instanceof GpuBytes) || step.owns(output.bytes)) return output
    const { datatype, shape, bytes: source } = output
    const bytes = forOutput(spec, index, () => {
      return (
        (gpuOutputs.includes(index) ? step.allocateOnGpu(source.length) : undefined) ?? step.allocate(source.length)
      )
    })
    gpu.copy(bytes, source)
    return { datatype, shape, bytes }
  })
}

/** If there is no room, the error names the output. */
export function forOutput<T>(spec: ModelSpec, index: number, allocate: () => T): T {
  try {
    return allocate()
  } catch (error) {
    const { code, message } = toFailure(error)
    throw new ConsortError(code, `output '${spec.outputs[index]!.name}': ${message}`)
  }
}
