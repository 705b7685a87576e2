// Ensembles in which a decoupled Python producer feeds a Python consumer, and the client that reads them.
import { ensembleConfig, modelConfig, writeModel } from '../scripts/generate.ts'
import { call, inferRequest, type StreamResponse } from './grpc.ts'
import { pythonProducer, pythonStep } from './sources.ts'
import { MAX_BATCH_SIZE, type Models } from './workloads.ts'

const ITEM_WIDTH = 16
export const SLOW_CONSUMER_US = 50

export const STREAM = pipeline('stream', 0)
export const SLOW_STREAM = pipeline('slow-stream', SLOW_CONSUMER_US)

/** Item n is filled with n, counting from 1, once the consumer has added 1. No limit is set. */
export function pipeline(name: string, busyUs: number): Models {
  const signature = (inputWidth: number) =>
    ({
      maxBatchSize: MAX_BATCH_SIZE,
      inputs: [{ name: 'X', datatype: 'INT32', dims: [inputWidth] }],
      outputs: [{ name: 'Y', datatype: 'INT32', dims: [ITEM_WIDTH] }],
    }) as const
  const [producer, consumer] = [`${name}_producer`, `${name}_consumer`]
  const steps = [
    { model: producer, inputs: { X: 'X' }, outputs: { Y: 'item' } },
    { model: consumer, inputs: { X: 'item' }, outputs: { Y: 'Y' } },
  ]
  return {
    name,
    write(repository) {
      writeModel(repository, producer, modelConfig({ ...signature(1), backend: 'python', decoupled: true }), {
        '1/model.py': pythonProducer(ITEM_WIDTH),
      })
      writeModel(repository, consumer, modelConfig({ ...signature(ITEM_WIDTH), backend: 'python' }), {
        '1/model.py': pythonStep('x + 1', busyUs),
      })
      writeModel(repository, name, ensembleConfig({ ...signature(1), steps }), { '1/': '' })
    },
  }
}

/** Asks for `count` items, and fails unless exactly those come, in order. */
export async function readStream(
  address: string,
  model: string,
  count: number,
  onItem?: (received: number) => void,
): Promise<void> {
  const request = inferRequest(model, { X: { datatype: 'INT32', shape: [1, 1], data: Int32Array.of(count) } })
  let received = 0
  await call<StreamResponse>(address, 'ModelStreamInfer', request, ({ error_message, infer_response }) => {
    if (error_message) throw new Error(`${model} failed after ${received} items: ${error_message}`)
    const fault = faultIn(infer_response.raw_output_contents[0], ++received)
    if (fault) throw new Error(`${model} gave a wrong answer: item ${received} ${fault}`)
    onItem?.(received)
  })
  if (received !== count) throw new Error(`${model} gave ${received} items, not ${count}`)
}

function faultIn(item: Buffer | undefined, expected: number): string | undefined {
  if (item?.length !== 4 * ITEM_WIDTH) return `has ${item?.length ?? 0} bytes, not ${4 * ITEM_WIDTH}`
  for (let index = 0; index < ITEM_WIDTH; index++) {
    const got = item.readInt32LE(4 * index)
    if (got !== expected) return `has ${got} at ${index}, not ${expected}`
  }
  return undefined
}
