// Server reflection. @grpc/reflection would answer without waiting for its client to read, and could not be told to end.
import { decodeMessage, describeGrpcSchema, encodeFrame, grpcSchema, type DescribedFile } from '@consort/protocol'
import { MAX_CONTROL_DECODED_BYTES } from '../limits.ts'
import type { Method } from './call.ts'
import { SHUTTING_DOWN, STATUS } from './status.ts'

type Question = 'list_services' | 'file_by_filename' | 'file_containing_symbol' | 'all_extension_numbers_of_type'
type ReflectionRequest = Readonly<Record<Question | 'host', string>> & {
  readonly message_request?: Question | 'file_containing_extension'
}

const REQUEST = grpcSchema().lookupType('grpc.reflection.v1.ServerReflectionRequest')
const RESPONSE = grpcSchema().lookupType('grpc.reflection.v1.ServerReflectionResponse')
const SERVICES = ['inference.GRPCInferenceService', 'grpc.health.v1.Health', 'grpc.reflection.v1.ServerReflection']
const NOT_FOUND = { error_response: { error_code: STATUS.NOT_FOUND, error_message: 'the schema has no such thing' } }

/** A look-up takes time by the length of the symbol. The schema's own are far shorter. */
const MAX_SYMBOL_CHARACTERS = 256

let files: DescribedFile[] | undefined

export const reflect: Method = (call) => ({
  onMessage(bytes) {
    const request = decodeMessage<ReflectionRequest>(REQUEST, bytes, MAX_CONTROL_DECODED_BYTES)
    call.send(encodeFrame(RESPONSE, { valid_host: request.host, original_request: request, ...answer(request) }))
  },
  onWritten: () => call.hasRoom && call.read(),
  onHalfClose: () => call.finish(),
  onShutdown: () => call.finish(SHUTTING_DOWN),
})

function answer(request: ReflectionRequest): object {
  files ??= describeGrpcSchema()
  switch (request.message_request) {
    case 'list_services':
      return { list_services_response: { service: SERVICES.map((name) => ({ name })) } }
    case 'file_by_filename':
      return withFile(files.find(({ name }) => name === request.file_by_filename))
    case 'file_containing_symbol':
      return withFile(fileOf(files, request.file_containing_symbol))
    // The schema has no extensions.
    case 'all_extension_numbers_of_type': {
      const name = request.all_extension_numbers_of_type
      return fileOf(files, name) ? { all_extension_numbers_response: { base_type_name: name } } : NOT_FOUND
    }
    default:
      return NOT_FOUND
  }
}

function fileOf(files: readonly DescribedFile[], symbol: string): DescribedFile | undefined {
  if (symbol.length > MAX_SYMBOL_CHARACTERS) return undefined
  return files.find((file) => symbol.startsWith(`${file.package}.`) && grpcSchema().lookup(`.${symbol}`))
}

function withFile(file: DescribedFile | undefined): object {
  return file ? { file_descriptor_response: { file_descriptor_proto: [file.bytes] } } : NOT_FOUND
}
