import type { ParameterValue, RequestOptions, Sequence } from './infer.ts'
import { checkBoolean, checkCount, checkCustomParameter, checkSequenceId } from './values.ts'

/**
 * Takes a request's reserved parameters out from among the custom ones. Each protocol also has one switch of its own,
 * `flagName`, whose value comes back as `flag`.
 */
export function splitParameters(all: Readonly<Record<string, unknown>>, flagName: string) {
  const custom: [string, ParameterValue][] = []
  const sequence = { id: 0 as Sequence['id'], start: false, end: false }
  let priority = 0
  let timeoutUs = 0
  let flag = false
  for (const name in all) {
    const value = all[name]
    const field = `parameter '${name}'`
    if (name === flagName) flag = checkBoolean(field, value)
    else if (name === 'priority') priority = checkCount(field, value)
    else if (name === 'timeout') timeoutUs = checkCount(field, value)
    else if (name === 'sequence_id') sequence.id = checkSequenceId(field, value)
    else if (name === 'sequence_start') sequence.start = checkBoolean(field, value)
    else if (name === 'sequence_end') sequence.end = checkBoolean(field, value)
    else custom.push([name, checkCustomParameter(name, value)])
  }
  return {
    parameters: custom.length === 0 ? {} : Object.fromEntries(custom),
    priority,
    timeoutUs,
    // An id of 0 or '' is how clients say that there is no sequence.
    sequence: sequence.id ? sequence : undefined,
    flag,
  }
}

/** The custom parameters with the reserved ones, as either protocol sends them. */
export function joinParameters(options: RequestOptions): Record<string, ParameterValue> {
  const { priority, timeoutUs, sequence } = options
  const parameters = { ...options.parameters }
  if (priority > 0) parameters.priority = priority
  if (timeoutUs > 0) parameters.timeout = timeoutUs
  if (sequence) {
    Object.assign(parameters, { sequence_id: sequence.id, sequence_start: sequence.start, sequence_end: sequence.end })
  }
  return parameters
}
