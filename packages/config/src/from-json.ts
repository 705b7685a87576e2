import { modelConfigSchema } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'
import protojson from 'protobufjs/ext/protojson.js'
import textformat from 'protobufjs/ext/textformat.js'

/** A config in JSON as the text of a config.pbtxt, so that both are checked in one way. Throws INVALID_ARG. */
export function configTextOf(json: string): string {
  const schema = modelConfigSchema()
  try {
    return textformat.toText(schema, protojson.fromJsonString(schema, json))
  } catch (error) {
    throw invalidArgument(`'config' is not a model config in JSON: ${messageOf(error)}`)
  }
}
