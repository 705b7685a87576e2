// What a request or a response holds besides its tensors. All of it is on the coordinator's heap.
import type { Parameters, RequestOptions } from '@consort/protocol'
import type { Failure } from '@consort/tensor'

export const MAX_ID_CHARACTERS = 4096
export const MAX_PARAMETERS = 4096
/** Of all the names and values together. */
export const MAX_PARAMETER_CHARACTERS = 2 ** 20
export const MAX_ERROR_CHARACTERS = 32 * 1024

const BYTES_PER_CHARACTER = 2
const PARAMETER_COST_BYTES = 64
/** The fixed cost of a request or an item covers this much. */
const COVERED_BYTES = 1024

/** Why a request with these options is refused, if it is. */
export function checkRequestOptions({ id, sequence, parameters }: RequestOptions): Failure | undefined {
  const message = checkId('id', id) ?? checkId('sequence_id', sequence?.id) ?? checkParameters(parameters)
  return message === undefined ? undefined : { code: 'INVALID_ARG', message: `the request's ${message}` }
}

/** Why a response of `model` with these parameters fails, if it does. */
export function checkResponseParameters(model: string, parameters: Parameters): Failure | undefined {
  const message = checkId('sequence_id', parameters.sequence_id) ?? checkParameters(parameters)
  return message === undefined
    ? undefined
    : { code: 'INTERNAL', message: `model '${model}' gave a response whose ${message}` }
}

/** What the budget counts for parameters and other texts, beyond the fixed cost. That is nothing for most requests. */
export function metadataBytes(parameters: Parameters | undefined, ...texts: readonly unknown[]): number {
  let bytes = 0
  for (const text of texts) bytes += BYTES_PER_CHARACTER * lengthOf(text)
  for (const name in parameters) {
    bytes += PARAMETER_COST_BYTES + BYTES_PER_CHARACTER * (name.length + lengthOf(parameters[name]))
  }
  return Math.max(bytes - COVERED_BYTES, 0)
}

/** An error may quote a name or an input of any length. */
export function limitError(message: string): string {
  const excess = message.length - MAX_ERROR_CHARACTERS
  if (excess <= 0) return message
  // A slice would keep the whole text in memory.
  return `${Buffer.from(message.slice(0, MAX_ERROR_CHARACTERS)).toString()} [${excess} characters left out]`
}

function checkId(field: string, id: unknown): string | undefined {
  const length = lengthOf(id)
  return length > MAX_ID_CHARACTERS
    ? `${field} has ${length} characters, and the limit is ${MAX_ID_CHARACTERS}`
    : undefined
}

function checkParameters(parameters: Parameters): string | undefined {
  let [count, characters] = [0, 0]
  for (const name in parameters) {
    if (++count > MAX_PARAMETERS) return `parameters are more than the limit of ${MAX_PARAMETERS}`
    characters += name.length + lengthOf(parameters[name])
  }
  if (characters <= MAX_PARAMETER_CHARACTERS) return undefined
  return `parameters have ${characters} characters, and the limit is ${MAX_PARAMETER_CHARACTERS}; large data belongs in a tensor`
}

function lengthOf(value: unknown): number {
  return typeof value === 'string' ? value.length : 0
}
