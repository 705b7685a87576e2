// A request's own parameters, which are typed as one `name=value` on each line.
import { quote } from '../tensor/json.ts'

/** Each value as JSON, so that a number keeps all its digits, and `1.0` stays a float. */
export type Parameters = ReadonlyMap<string, string>

const NOT_A_STRING = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/
const SET_BY_THE_FORM = /^(sequence_(id|start|end)|binary_data_output)$/

function literalOf(name: string, value: string): string {
  // People leave out the zero of `.7`, and JSON does not.
  const whole = value.replace(/^(-?)\./, '$10.')
  if (NOT_A_STRING.test(whole)) return whole
  if (!value.startsWith('"')) return quote(value)
  try {
    return quote(JSON.parse(value) as string)
  } catch {
    throw new Error(`${name} starts with a quote, but is not a JSON string`)
  }
}

/** Throws an error that says what to change. */
export function parseParameters(text: string): Parameters {
  const parameters = new Map<string, string>()
  for (const [at, line] of text.split('\n').entries()) {
    if (line.trim() === '') continue
    const equals = line.indexOf('=')
    const name = line.slice(0, Math.max(0, equals)).trim()
    if (!name) throw new Error(`line ${at + 1} is not name=value, such as max_tokens=64`)
    if (SET_BY_THE_FORM.test(name)) throw new Error(`the form sets ${name} itself`)
    if (parameters.has(name)) throw new Error(`${name} is given twice`)
    parameters.set(name, literalOf(name, line.slice(equals + 1).trim()))
  }
  return parameters
}
