// What a request says besides its tensors. A flag wins over a `--request` file.
import { EXPLAIN, parseJson, type InferOptions, type ParameterValue } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import type { InferFlags } from '../commands/infer.ts'
import type { Target } from './target.ts'

export function requestOptions(flags: InferFlags, fromFile: InferOptions, target: Target): InferOptions {
  const { parameters, ...queueing } = parametersOf(flags, fromFile)
  const options = {
    ...fromFile,
    version: flags.modelVersion,
    parameters: { ...parameters, ...(flags.explain && { [EXPLAIN]: true }) },
    ...queueing,
    sequence: sequenceOf(flags, fromFile.sequence),
    ...(flags.output && { outputs: [...new Set(flags.output)], classification: {} }),
  }
  if (flags.topK === undefined || !target.classifies) return options

  const declared = target.metadata.outputs
  const outputs = options.outputs?.length ? options.outputs : declared.map(({ name }) => name)
  const scores = declared.filter(({ name, datatype }) => outputs.includes(name) && /FP(32|64)/.test(datatype))
  return { ...options, outputs, classification: Object.fromEntries(scores.map(({ name }) => [name, flags.topK!])) }
}

export function parametersOf(flags: Pick<InferFlags, 'parameter'>, fromFile: InferOptions) {
  const given = Object.fromEntries(flags.parameter?.map(([name, text]) => [name, readScalar(text)]) ?? [])
  const { priority = fromFile.priority, timeout = fromFile.timeoutUs, ...custom } = given
  return {
    parameters: { ...fromFile.parameters, ...custom },
    // The request's own checks refuse any other kind.
    priority: priority as number | undefined,
    timeoutUs: timeout as number | undefined,
  }
}

/** A header that is given again gains a value, as in HTTP. */
export function headersOf({ header = [] }: Pick<InferFlags, 'header'>): Record<string, string> {
  const headers = new Headers()
  for (const [name, value] of header) {
    try {
      headers.append(name, value)
    } catch {
      throw invalidArgument(`--header '${name}' has a character in its name or value that HTTP does not allow`)
    }
  }
  return Object.fromEntries(headers)
}

function sequenceOf(flags: InferFlags, fromFile: InferOptions['sequence']): InferOptions['sequence'] {
  const { sequenceId: text, sequenceStart: start = fromFile?.start, sequenceEnd: end = fromFile?.end } = flags
  const id = text === undefined ? fromFile?.id : /^\d+$/.test(text) ? BigInt(text) : text
  if (id !== undefined) return { id, start, end }
  if (start || end) throw invalidArgument(`--sequence-${start ? 'start' : 'end'} needs --sequence-id`)
  return undefined
}

/** A JSON number, boolean or string is that, and anything else is text. */
function readScalar(text: string): ParameterValue {
  try {
    const value = parseJson(Buffer.from(text))
    return typeof value === 'object' ? text : (value as ParameterValue)
  } catch {
    return text
  }
}
