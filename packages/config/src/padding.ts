// Padded batches: `pad`, `trim` and `max_padding`, with names turned into indices.
import { innerDims } from './checks/tensors.ts'
import { toDataType } from './datatype.ts'
import type { BatchingMessage, ConfigMessage, TensorMessage } from './message.ts'
import type { Padding } from './model.ts'
import { padElement } from './pad-value.ts'

const DEFAULT_MAX_PADDING = 0.2

/** `message` has passed its checks. */
export function toPadding({ dynamic_batching: batching, input, output }: ConfigMessage): Padding | undefined {
  const { pad = [], trim = [], max_padding: maxShare = DEFAULT_MAX_PADDING } = batching ?? {}
  if (pad.length === 0) return undefined
  const elements = input.map(({ name, data_type }) => {
    const entry = pad.find((each) => each.input === name)
    return entry && (padElement(entry, toDataType(data_type)) as Uint8Array)
  })
  const trims = output.map((tensor) => {
    const axes = variableAxes(tensor)
    return trim
      .filter((entry) => entry.output === tensor.name)
      .map(({ like }) => input.findIndex(({ name }) => name === like))
      .flatMap((source) => variableAxes(input[source]!).map((inputAxis) => ({ input: source, inputAxis })))
      .map((cut, at) => ({ axis: axes[at]!, ...cut }))
  })
  const inputs = input.map((each, index) => elements[index] !== undefined || each.allow_ragged_batch === true)
  return { maxShare, inputs, elements, trims }
}

/** JSON has no infinity and no NaN. Protobuf spells them as strings, which a load request takes back. */
export function withJsonPadValues(batching: BatchingMessage): BatchingMessage {
  const pad = batching.pad?.map((entry) =>
    Number.isFinite(entry.value ?? 0) ? entry : { ...entry, value: String(entry.value) },
  )
  return pad ? { ...batching, pad } : batching
}

/** As the model sees the tensor, counting the batch axis. */
export function variableAxes(tensor: TensorMessage): number[] {
  return innerDims(tensor).flatMap((size, axis) => (size === -1 ? axis + 1 : []))
}
