import { invalidArgument, messageOf } from '@consort/tensor'

export type JsonObject = Readonly<Record<string, unknown>>

/** `subject` names the text in the error. */
export function parseJson(subject: string, text: string): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    throw invalidArgument(`${subject} is not JSON: ${messageOf(error)}`)
  }
}

/** A null stands for a field that is not set. */
export function withoutNulls(object: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null))
}
