// What a frame gives to the ensemble's caller.
import type { Signature } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import { releaseAll, type TensorList } from '@consort/tensor'
import { toOuterForm } from '../reshape.ts'
import type { Frame } from './frame.ts'
import type { Wiring } from './wiring.ts'

/** `request` is the request's own frame, if its one-shot outputs go along. Throws if a shape cannot be reshaped. */
export function takeOutputs(
  config: Signature,
  { outputs, oneShotOutputs }: Wiring,
  item: Frame | undefined,
  request: Frame | undefined,
): TensorList {
  const inner = item?.read(outputs) ?? []
  if (request) {
    const tensors = request.read(oneShotOutputs)
    for (const { index } of oneShotOutputs) inner[index] = tensors[index]
  }
  try {
    return inner.map((tensor, index) => {
      const spec = config.outputs[index]!
      return tensor && spec.reshape ? toOuterForm(config, spec, tensor) : tensor
    })
  } catch (error) {
    releaseAll(inner)
    throw error
  }
}

/** They tell of a sequence that a step has put in place of the request's. */
export function parametersOf(
  wiring: Wiring,
  item: Frame | undefined,
  request: Frame | undefined,
): Parameters | undefined {
  const sequence = item?.sequenceOn(wiring.outputs) ?? request?.sequenceOn(wiring.oneShotOutputs)
  return sequence && { sequence_id: sequence.id, sequence_start: sequence.start, sequence_end: sequence.end }
}
