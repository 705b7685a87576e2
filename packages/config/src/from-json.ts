import { modelConfigSchema } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'
import protojson from 'protobufjs/ext/protojson.js'
import textformat from 'protobufjs/ext/textformat.js'
import { checkConfigSize } from './size.ts'

/** A config in JSON as the text of a config.pbtxt, so that both are checked in one way. Throws INVALID_ARG. */
export function configTextOf(json: string): string {
  checkConfigSize(Buffer.byteLength(json))
  const schema = modelConfigSchema()
  try {
    const text = textformat.toText(schema, protojson.fromJsonString(schema, json))
    // The text leaves out a 0, but some backends batch unless they are told not to.
    const { maxBatchSize, max_batch_size: size = maxBatchSize } = JSON.parse(json) as Record<string, unknown>
    return String(size) === '0' ? `${text}\nmax_batch_size: 0` : text
  } catch (error) {
    throw invalidArgument(`'config' is not a model config in JSON: ${messageOf(error)}`)
  }
}
