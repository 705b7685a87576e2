import { formatShape } from '@consort/tensor'
import { toDataType } from '../datatype.ts'
import type { ConfigMessage, PadMessage, TensorMessage, TrimMessage } from '../message.ts'
import { padElement } from '../pad-value.ts'
import { variableAxes } from '../padding.ts'
import { findInput, scatterSource } from '../ragged.ts'
import { quoteAll, type Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import type { Path } from '../text/places.ts'

const at = (...path: Path): Path => ['dynamic_batching', ...path]

/** For when the tensors are settled, so that those of a model's file count too. */
export function checkPadding(message: ConfigMessage, joinsBatches: boolean, report: Report): void {
  const { pad = [], trim = [], max_padding: share } = message.dynamic_batching ?? {}
  if (!report.places.intact(['input'], ['output'], at('pad'), at('trim'))) return
  if (share !== undefined && !(share >= 0 && share <= 1)) {
    report.error(at('max_padding'), `'max_padding' is a share, so it must be from 0 to 1, but is ${share}`)
  } else if (share !== undefined && pad.length === 0) {
    report.warning('no-effect', at('max_padding'), `'max_padding' is ignored, since there is no 'pad'`)
  }
  if (pad.length > 0 && message.max_batch_size === 0) {
    return report.error(at('pad'), `'pad' needs a model that batches, but 'max_batch_size' is 0`)
  }
  // Each check runs only on what the one before has passed, so that a misspelt name is one error.
  const { errorCount } = report
  for (const check of [checkPads, checkUnpadded, checkTrims, checkOutputs]) {
    if (pad.length + trim.length > 0 && report.errorCount === errorCount)
      check(message, { pad, trim, joinsBatches }, report)
  }
}

interface Lists {
  readonly pad: readonly PadMessage[]
  readonly trim: readonly TrimMessage[]
  readonly joinsBatches: boolean
}

function checkPads(message: ConfigMessage, { pad }: Lists, report: Report): void {
  pad.forEach((entry, index) => {
    const input = findInput(message, entry.input)
    if (!input) return report.error(at('pad', index, 'input'), unknown('pad', 'input', entry.input, message.input))
    const fail = (field: string, text: string) =>
      report.error(at('pad', index, field), `the 'pad' of input '${input.name}' ${text}`, { tensor: input.name })
    const element = padElement(entry, toDataType(input.data_type))
    if (pad.findIndex((other) => other.input === entry.input) < index) {
      fail('input', 'is given more than once')
    } else if (input.allow_ragged_batch) {
      fail('input', `conflicts with its 'allow_ragged_batch'; keep one`)
    } else if (variableAxes(input).length === 0) {
      fail('input', `has nothing to pad, since its 'dims' ${dimsOf(input)} have no -1`)
    } else if (typeof element === 'string') {
      fail(entry.string_value === undefined ? 'value' : 'string_value', element)
    }
  })
}

function checkUnpadded({ input }: ConfigMessage, { pad }: Lists, report: Report): void {
  for (const tensor of pad.length > 0 ? input : []) {
    const { name, allow_ragged_batch: isRagged } = tensor
    if (isRagged || variableAxes(tensor).length === 0 || pad.some((entry) => entry.input === name)) continue
    const text = `input '${name}' has the variable 'dims' ${dimsOf(tensor)}, but no 'pad'; add pad { input: "${name}" }`
    report.error(at('pad'), text, { tensor: name })
  }
}

function checkTrims(message: ConfigMessage, { pad, trim }: Lists, report: Report): void {
  trim.forEach(({ output, like }, index) => {
    const fail = (field: string, text: string) => report.error(at('trim', index, field), text)
    if (!message.output.some(({ name }) => name === output)) {
      fail('output', unknown('trim', 'output', output, message.output))
    } else if (!findInput(message, like)) {
      fail('like', unknown('trim', 'like', like, message.input))
    } else if (!pad.some(({ input }) => input === like)) {
      fail('like', `the 'trim' of output '${output}' is like input '${like}', which has no 'pad'`)
    }
  })
}

/** An answer must not depend on what its request was batched with, so each variable size has to be accounted for. */
function checkOutputs(message: ConfigMessage, { pad, trim, joinsBatches }: Lists, report: Report): void {
  for (const tensor of message.output) {
    const { name } = tensor
    const first = trim.findIndex(({ output }) => output === name)
    const fail = (text: string) =>
      report.error(first < 0 ? at('pad') : at('trim', first), `output '${name}' ${text}`, { tensor: name })
    const likes = trim.filter(({ output }) => output === name).map(({ like }) => like)
    const given = likes.flatMap((like) => variableAxes(findInput(message, like)!)).length
    const wanted = variableAxes(tensor).length
    const source = joinsBatches ? scatterSource(message, name) : undefined
    if (source !== undefined) {
      if (first >= 0) fail(`has both a 'trim' and a 'batch_output'; keep one`)
      else if (pad.some(({ input }) => input === source)) {
        fail(`has a 'batch_output' whose source '${source}' is padded; give it a 'trim' instead`)
      }
    } else if (first >= 0 && given !== wanted) {
      const counts = `with ${wanted} variable sizes, but is trimmed like ${quoteAll(likes)}, with ${given}`
      fail(`has 'dims' ${dimsOf(tensor)}, ${counts}; each -1 needs one, in order, and a further 'trim' adds more`)
    } else if (first < 0 && wanted > 0 && joinsBatches) {
      const fix = `add trim { output: "${name}" like: "${pad[0]!.input}" }, or declare its sizes if they are fixed`
      fail(`has the variable 'dims' ${dimsOf(tensor)}, so padding could show in it; ${fix}`)
    }
  }
}

function unknown(block: string, field: string, written: string, tensors: readonly TensorMessage[]): string {
  if (written === '') return `a '${block}' must specify '${field}'`
  const names = tensors.map(({ name }) => name)
  const side = field === 'output' ? 'output' : 'input'
  return `a '${block}' names the unknown ${side} '${written}': the ${side}s are ${quoteAll(names)}${didYouMean(written, names)}`
}

function dimsOf({ dims }: TensorMessage): string {
  return formatShape(dims.map(Number))
}
