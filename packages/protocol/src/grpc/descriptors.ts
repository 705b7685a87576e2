// The gRPC schema as reflection gives it out: one FileDescriptorProto for each package. No package refers to another.
import { createRequire } from 'node:module'
import type protobuf from 'protobufjs'
import type * as descriptor from 'protobufjs/ext/descriptor.js'
import { grpcSchema } from '../schema.ts'

export interface DescribedFile {
  readonly name: string
  readonly package: string
  readonly bytes: Uint8Array
}

export function describeGrpcSchema(): DescribedFile[] {
  // Loading it is what gives a schema its `toDescriptor`.
  const { FileDescriptorProto } = createRequire(import.meta.url)('protobufjs/ext/descriptor.js') as typeof descriptor
  const root = grpcSchema() as protobuf.Root & { toDescriptor(syntax: string): descriptor.IFileDescriptorSet }
  return root.toDescriptor('proto3').file.map((file) => {
    file.name = `${file.package}.proto`
    for (const message of file.messageType!) mend(message, root.lookupType(`.${file.package}.${message.name}`))
    return { name: file.name, package: file.package!, bytes: FileDescriptorProto.encode(file).finish() }
  })
}

/** protobufjs gives types relative names, and map entries other names than protoc does. Strict readers refuse both. */
function mend(message: descriptor.IDescriptorProto, type: protobuf.Type): void {
  const nested = new Map(message.nestedType!.map((inner) => [inner.name!, inner]))
  for (const field of message.field!) {
    const { map, name, resolvedType } = type.fields[field.name!]!
    const entry = map ? nested.get(field.typeName!)! : undefined
    if (resolvedType) (entry?.field![1] ?? field).typeName = resolvedType.fullName
    if (!entry) continue
    entry.name = `${name.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase())}Entry`
    field.typeName = `${type.fullName}.${entry.name}`
  }
  for (const [name, inner] of nested) if (!inner.options?.mapEntry) mend(inner, type.get(name) as protobuf.Type)
}
