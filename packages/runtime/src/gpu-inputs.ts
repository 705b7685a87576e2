// Copies the inputs that a client has on a GPU, once their request has been admitted.
import type { GpuSource, RequestInput } from '@consort/protocol'
import type { Servable, Span } from '@consort/scheduler'
import { countStrings, fitsGpuArena, type Block, type TensorRef } from '@consort/tensor'
import type { GpuArena } from '@consort/workers'
import type { ModelGateway } from './exchange.ts'
import { checkStrings } from './intake.ts'

/** Past this share of a GPU's arena, inputs wait on the host, so that a backlog leaves room for the steps that run. */
const MAX_FULL_SHARE = 1 / 4

/** Puts a tensor into `tensors` for each input with a `gpuSource`. It settles only when no copy is under way. */
export async function fetchInputs(
  gateway: ModelGateway,
  model: Servable,
  inputs: readonly (RequestInput | undefined)[],
  tensors: (TensorRef | undefined)[],
  span: Span | undefined,
): Promise<void> {
  const fetch = async (input: RequestInput | undefined, index: number): Promise<void> => {
    if (!input?.gpuSource) return
    const { name, datatype, shape, gpuSource: source } = input
    const { gpu, byteLength } = source
    const isForGpu = datatype !== 'BYTES' && byteLength > 0 && model.takesOnGpu?.(index) === true
    const block = await copy(gateway, source, isForGpu)
    tensors[index] = { datatype, shape, block }
    if (byteLength > 0) span?.copied?.({ tensor: name, from: gpu, to: block.gpuMemory?.gpu, byteLength })
    if (datatype === 'BYTES') checkStrings(model.config, input, countStrings(block.bytes()))
  }
  const copies = inputs.map(fetch)
  await Promise.allSettled(copies)
  await Promise.all(copies)
}

async function copy(gateway: ModelGateway, source: GpuSource, isForGpu: boolean): Promise<Block> {
  const { arena, budget, gpus, group } = gateway
  const { gpu, byteLength } = source
  let block: Block
  // Admission has found room for it on the host, which is kept until it has a block.
  budget.charge(byteLength)
  try {
    const onGpu = isForGpu && gpus?.hasArenaOn(gpu) ? await gpus.open(gpu).catch(() => undefined) : undefined
    block = (onGpu && hasRoom(onGpu, byteLength) ? onGpu : arena).reserve(byteLength)
  } finally {
    budget.refund(byteLength)
  }
  if (block.gpuMemory) group.gpus.set(gpu, block.gpuMemory)
  try {
    await source.fill(block)
    return block
  } catch (error) {
    block.release()
    // The GPU's host may have died, and the client's bytes are still there.
    if (block.gpuMemory) return copy(gateway, source, false)
    throw error
  }
}

function hasRoom({ isLost, liveBytes, capacityBytes }: GpuArena, byteLength: number): boolean {
  return !isLost && fitsGpuArena(byteLength, capacityBytes) && liveBytes < capacityBytes * MAX_FULL_SHARE
}
