// Each declared input and output, by itself.
import { isDeepStrictEqual } from 'node:util'
import { formatShape, sameShape, type Shape } from '@consort/tensor'
import type { ConfigMessage, Int64, OutputMessage, TensorMessage } from '../message.ts'
import type { Report } from '../report.ts'
import { staysInside } from './paths.ts'

export const SIDES = ['input', 'output'] as const
export type Side = (typeof SIDES)[number]

type Fail = (field: string, text: string, fix?: string) => void

/** Triton loads a config that has the same output twice. Takes each repeat out of the message and its places. */
export function dropRepeatedOutputs({ output: outputs }: ConfigMessage, report: Report): void {
  const byName = new Map<string, TensorMessage>()
  for (let index = 0; index < outputs.length; index++) {
    const output = outputs[index]!
    const { name } = output
    if (!byName.has(name)) byName.set(name, output)
    else if (name !== '' && isDeepStrictEqual(byName.get(name), output) && report.places.intact(['output', index])) {
      const detail = { tensor: name, fix: 'remove it' }
      report.warning('repeated-key', ['output', index, 'name'], `output '${name}' is declared more than once`, detail)
      report.places.removeEntry('output', index)
      ;(outputs as OutputMessage[]).splice(index--, 1)
    }
  }
}

export function checkTensors(message: ConfigMessage, report: Report): void {
  for (const side of SIDES) {
    const names = new Set<string>()
    message[side].forEach((tensor, index) => {
      const { name } = tensor
      const fail = failer(side, index, name, report)
      if (name === '') fail('name', `must specify 'name'`)
      else if (names.has(name)) fail('name', 'is declared more than once', 'rename it or remove it')
      names.add(name)

      checkSizes('dims', tensor.dims, fail)
      checkSizes('reshape', tensor.reshape?.shape ?? [], fail)
      if (tensor.dims.length > 0 && report.places.intact([side, index, 'dims'])) checkReshape(tensor, fail)

      if ('label_filename' in tensor && tensor.label_filename !== '' && !staysInside(tensor.label_filename)) {
        fail(
          'label_filename',
          `must have its 'label_filename' inside the model's folder, not '${tensor.label_filename}'`,
        )
      }
    })
  }
}

/** What a Python model may still fill in. */
export function checkBlanks(message: ConfigMessage, report: Report): void {
  for (const side of SIDES) {
    message[side].forEach(({ name, data_type, dims }, index) => {
      const fail = failer(side, index, name, report)
      if (data_type === 'TYPE_INVALID')
        fail('data_type', `must specify 'data_type'`, 'add one, such as data_type: TYPE_FP32')
      if (dims.length === 0)
        fail(
          'dims',
          `must specify 'dims'; a scalar is [1]`,
          'add its shape without the batch axis, such as dims: [3, -1]',
        )
    })
  }
}

function failer(side: Side, index: number, name: string, report: Report): Fail {
  const subject = `${side} ${name ? `'${name}'` : index + 1}`
  return (field, text, fix) => {
    const path = [side, index, field]
    if (report.places.intact(path)) report.error(path, `${subject} ${text}`, { tensor: name, fix })
    report.places.lose(path)
  }
}

function checkSizes(field: string, sizes: readonly Int64[], fail: Fail): void {
  const fault = sizesFault(field, sizes)
  if (fault) fail(field, fault, `write -1 for a size that varies, and leave out the batch axis`)
}

export function sizesFault(field: string, sizes: readonly Int64[]): string | undefined {
  if (sizes.every((size) => typeof size === 'number' && (size >= 1 || size === -1))) return undefined
  return `has '${field}' [${sizes.join(',')}], but each size must be from 1 to 2^53 - 1, or -1 for any size`
}

/** As the model sees it, without the batch axis. */
export function innerDims({ dims, reshape }: TensorMessage): Shape {
  return (reshape?.shape ?? dims).map(Number)
}

function checkReshape(tensor: TensorMessage, fail: Fail): void {
  if (tensor.reshape === undefined) return
  const dims = tensor.dims.map(Number)
  const shape = tensor.reshape.shape.map(Number)
  const [outside, inside] = [fixedRuns(dims), fixedRuns(shape)]
  if (sameShape(outside, inside)) return
  const difference =
    outside.length !== inside.length
      ? 'a different number of variable sizes'
      : `different element counts (${outside.join(', ')} against ${inside.join(', ')})`
  fail('reshape', `has 'dims' ${formatShape(dims)} and 'reshape' ${formatShape(shape)}, with ${difference}`)
}

/** The element counts before, between and after the variable sizes. A reshape must keep each of them. */
function fixedRuns(shape: Shape): number[] {
  const runs = [1]
  for (const size of shape) {
    if (size === -1) runs.push(1)
    else runs[runs.length - 1]! *= size
  }
  return runs
}
