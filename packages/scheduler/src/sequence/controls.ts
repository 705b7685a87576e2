// The tensors that tell a stateful model where a request stands.
import type { ModelConfig, SequencePolicy } from '@consort/config'
import type { Sequence } from '@consort/protocol'
import { bytesOf, elementBytes, elementCount, encodeStrings, releaseAll, zeroBytes } from '@consort/tensor'
import type { Arena, EncodedTensor, Failure, TensorRef } from '@consort/tensor'

type Control = SequencePolicy['controls'][number]

const LARGEST_ID = { INT32: 2n ** 31n - 1n, UINT32: 2n ** 32n - 1n, INT64: 2n ** 63n - 1n, UINT64: 2n ** 64n - 1n }
const FLAG_ARRAYS = { INT32: Int32Array, FP32: Float32Array, BOOL: Uint8Array }

export function checkCorrelationId({ name, sequence }: ModelConfig, id: Sequence['id']): Failure | undefined {
  const datatype = sequence!.controls.find((control) => control.kind === 'CORRID')?.datatype
  if (!datatype) return undefined
  const isWhole = typeof id === 'bigint' || Number.isInteger(id)
  if (datatype === 'BYTES' ? typeof id === 'string' : isWhole && BigInt(id) > 0n && BigInt(id) <= LARGEST_ID[datatype])
    return undefined
  const given = typeof id === 'string' ? `the string '${id}'` : id
  return {
    code: 'INVALID_ARG',
    message: `the sequence batching control CORRID of model '${name}' is ${datatype}, and cannot hold ${given} as a correlation ID`,
  }
}

/** In the order of the config. With no flags, they are those of a filler. */
export function controlsFor({ maxBatchSize, sequence }: ModelConfig, flags: Sequence | undefined): EncodedTensor[] {
  const shape = maxBatchSize > 0 ? [1, 1] : [1]
  return sequence!.controls.map((control) => ({ datatype: control.datatype, shape, bytes: valueOf(control, flags) }))
}

export function zerosLike({ datatype, shape }: TensorRef): EncodedTensor {
  return { datatype, shape, bytes: zeroBytes(datatype, elementCount(shape)) }
}

/** Gives a reference to each, storing those that are only bytes so far. It does so for all, or throws. */
export function storeAll(
  tensors: readonly (EncodedTensor | TensorRef | undefined)[],
  arena: Pick<Arena, 'write'>,
): (TensorRef | undefined)[] {
  const stored: (TensorRef | undefined)[] = []
  try {
    for (const tensor of tensors) {
      if (tensor && 'bytes' in tensor) {
        stored.push({ datatype: tensor.datatype, shape: tensor.shape, block: arena.write([tensor.bytes]) })
      } else {
        tensor?.block.retain()
        stored.push(tensor)
      }
    }
    return stored
  } catch (error) {
    releaseAll(stored)
    throw error
  }
}

function valueOf(control: Control, flags: Sequence | undefined): Uint8Array {
  if (control.kind !== 'CORRID') {
    const isSet = { START: flags?.start, END: flags?.end, READY: flags !== undefined }[control.kind]
    return bytesOf(FLAG_ARRAYS[control.datatype].of(control.falseTrue[isSet ? 1 : 0]))
  }
  if (control.datatype === 'BYTES') return encodeStrings([String(flags?.id ?? '')])
  // Little-endian, so a narrower type is the front of the widest.
  return bytesOf(BigUint64Array.of(BigInt(flags?.id ?? 0))).subarray(0, elementBytes(control.datatype))
}
