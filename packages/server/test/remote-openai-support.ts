// Requests to models that have the tensors of OpenAI's routes.
import { openStream } from './remote-support.ts'

export const HELLO = [{ role: 'user', content: 'Hello' }]

export const texts = (...data) => ({ text: { shape: [data.length, 1], data } })

/** Each field is an input of one element, and an object is sent as JSON. */
export function generate(runtime, name, fields, options?) {
  const element = (value) => (typeof value === 'object' ? JSON.stringify(value) : value)
  const inputs = Object.entries(fields).map(([input, value]) => [input, { shape: [1], data: [element(value)] }])
  return openStream(runtime, name, Object.fromEntries(inputs), options)
}

/** A response's outputs as plain values. */
export function plain(outputs) {
  const value = ({ datatype, data }) => (datatype === 'BYTES' ? Buffer.from(data[0]).toString() : data[0])
  return Object.fromEntries(Object.entries(outputs).map(([name, output]) => [name, value(output)]))
}

/** All that a stream says, once it has ended. */
export async function answerOf(stream) {
  const { items, failure } = await stream.ended
  const responses = items.map(plain)
  return {
    failure,
    responses,
    text: responses.map(({ text_output }) => text_output).join(''),
    reason: responses.at(-1)?.finish_reason,
    usage: [responses.at(-1)?.num_input_tokens, responses.reduce((sum, one) => sum + one.num_output_tokens, 0)],
  }
}
