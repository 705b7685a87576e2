// The calls of a batch as one request to the far side, and its answer as theirs.
import type { ModelConfig } from '@consort/config'
import { stringifyJson, type InferRequest, type InferResponse } from '@consort/protocol'
import { rowsOf, toInnerForm, toOuterForm, type CallContent } from '@consort/scheduler'
import { formatShape, releaseAll, Rows, type Arena, type TensorList, type TensorRef } from '@consort/tensor'

/**
 * The indices of the calls that can share a request. That has one set of parameters and one sequence, and nothing is
 * padded on the way.
 */
export function joinable(calls: readonly CallContent[], mayJoin: (call: CallContent) => boolean): number[][] {
  if (calls.length === 1) return [[0]]
  const groups = new Map<string | number, number[]>()
  calls.forEach((call, at) => {
    const { parameters, sequence } = call.options
    const shapes = call.inputs.map((input) => input?.shape.slice(1)).join(';')
    const key = sequence || !mayJoin(call) ? at : stringifyJson(parameters) + shapes
    if (!groups.get(key)?.push(at)) groups.set(key, [at])
  })
  return [...groups.values()]
}

/** The inputs are views, valid until the execution has finished. */
export function joinTensors(
  config: ModelConfig,
  calls: readonly CallContent[],
): Pick<InferRequest, 'inputs' | 'outputs'> {
  const inputs = config.inputs.flatMap((spec, index) => {
    const first = calls[0]!.inputs[index]
    if (!first) return []
    const { shape } = toInnerForm(config, spec, first)
    const parts = calls.map((call) => call.inputs[index]!.block.bytes())
    const whole = calls.length === 1 ? shape : shape.with(0, totalRows(config, calls))
    return { name: spec.name, datatype: spec.datatype, shape: whole, parts }
  })
  const wanted = new Set(calls.flatMap(({ outputs }) => outputs))
  return { inputs, outputs: Array.from(wanted, (index) => ({ name: config.outputs[index]!.name, classification: 0 })) }
}

/** Checks the outputs, stores them and gives each call its rows. It does so for all, or throws. */
export function splitOutputs(
  config: ModelConfig,
  calls: readonly CallContent[],
  { outputs }: Pick<InferResponse, 'outputs'>,
  arena: Arena,
): TensorList[] {
  const results = calls.map((): (TensorRef | undefined)[] => [])
  const rows = totalRows(config, calls)
  try {
    config.outputs.forEach((spec, index) => {
      const output = outputs.find(({ name }) => name === spec.name)
      if (!output || !calls.some((call) => call.outputs.includes(index))) return
      const { datatype, shape, bytes } = toOuterForm(config, spec, output)
      if (datatype !== spec.datatype) {
        throw new Error(`output '${spec.name}' is ${datatype}, but the config says ${spec.datatype}`)
      }
      if (calls.length > 1 && shape[0] !== rows) {
        throw new Error(`output '${spec.name}' has the shape ${formatShape(shape)}, but the batch has ${rows} rows`)
      }
      const whole = { datatype, shape, block: arena.write([bytes]) }
      if (calls.length === 1) return void (results[0]![index] = whole)
      const cutter = new Rows(whole, rows)
      let from = 0
      calls.forEach((call, at) => {
        const count = rowsOf(config, call.inputs)
        if (call.outputs.includes(index)) results[at]![index] = cutter.view(from, from + count, shape.with(0, count))
        from += count
      })
      whole.block.release()
    })
    return results
  } catch (error) {
    results.forEach(releaseAll)
    throw error
  }
}

function totalRows(config: ModelConfig, calls: readonly CallContent[]): number {
  return calls.reduce((sum, { inputs }) => sum + rowsOf(config, inputs), 0)
}
