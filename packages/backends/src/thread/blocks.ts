// A job's tensors, from and to their stores.
import type { ModelConfig } from '@consort/config'
import { readRegion, toFailure, type Allocator, type Failure } from '@consort/tensor'
import { ARENA, type Descriptor, type Descriptors } from '../pool/messages.ts'
import type { Values } from './instance.ts'

/** A view of the arena, or a copy of what a Python step wrote, read without the coordinator's help. */
export function bytesAt({ store, offset, byteLength }: Descriptor['block'], allocator: Allocator): Uint8Array {
  return store.file === ARENA.file ? allocator.view(offset, byteLength) : readRegion(store.file, offset, byteLength)
}

export function viewInputs(config: ModelConfig, inputs: Descriptors, allocator: Allocator): Values {
  return inputs.map((input, index) => {
    if (!input) return undefined
    const bytes = bytesAt(input.block, allocator)
    return { datatype: config.inputs[index]!.datatype, shape: input.shape, bytes }
  })
}

/** Writes all of a call's outputs to the arena, or none. */
export function store(config: ModelConfig, outputs: Values, allocator: Allocator): Descriptors | Failure {
  const stored: (Descriptor | undefined)[] = []
  try {
    for (const output of outputs) {
      const block = output && { store: ARENA, offset: allocator.write([output.bytes]), byteLength: output.bytes.length }
      stored.push(block && { shape: output.shape, block })
    }
    return stored
  } catch (error) {
    for (const output of stored) if (output) allocator.free(output.block.offset, output.block.byteLength)
    const { code, message } = toFailure(error)
    return { code, message: `output '${config.outputs[stored.length]!.name}' of model '${config.name}': ${message}` }
  }
}
