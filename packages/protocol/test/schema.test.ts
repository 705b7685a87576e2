import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { grpcSchema } from '@consort/protocol'
import protobuf from 'protobufjs'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'

function kindOf(field) {
  const type = field.resolvedType?.fullName ?? field.type
  if (field.map) return `map ${field.keyType} ${type}`
  if (field.repeated) return `repeated ${type}`
  return field.partOf ? `oneof ${field.partOf.name} ${type}` : `single ${type}`
}

const isOwn = (field) => field.id >= 1000

function* typesIn(node) {
  if (node instanceof protobuf.Type) yield node
  for (const nested of node.nestedArray ?? []) yield* typesIn(nested)
}

/** A message that only Consort's own fields hold. */
function isOwnType(node) {
  const uses = [...typesIn(node.root)]
    .flatMap((type) => type.fieldsArray)
    .filter((field) => field.resolvedType === node)
  return uses.length > 0 && uses.every(isOwn)
}

function* describe(node) {
  if (isOwnType(node)) return
  if (node instanceof protobuf.Enum) {
    for (const [name, number] of Object.entries(node.values)) yield `${node.fullName}.${name} = ${number}`
  } else if (node instanceof protobuf.Type) {
    yield node.fullName
    for (const field of node.fieldsArray) {
      if (!isOwn(field)) yield `${field.fullName} = ${field.id} ${kindOf(field)}`
    }
  } else if (node instanceof protobuf.Service) {
    for (const method of node.methodsArray) {
      const takes = (method.requestStream ? 'stream ' : '') + method.resolvedRequestType.fullName
      const gives = (method.responseStream ? 'stream ' : '') + method.resolvedResponseType.fullName
      yield `${method.fullName}(${takes}) ${gives}`
    }
  }
  for (const nested of node.nestedArray ?? []) yield* describe(nested)
}

t.test("below field number 1000 the schema is tritonclient's, no more and no less", async (t) => {
  const script = fileURLToPath(new URL('schema.py', import.meta.url))
  const theirs = execFileSync(PYTHON, [script], { encoding: 'utf8' }).trim().split(/\r?\n/)
  t.strictSame([...describe(grpcSchema().lookup('.inference'))].sort(), theirs.sort())
})

t.test('protobufjs is loaded only when the schema is asked for', async (t) => {
  const script = `
    import { createRequire } from 'node:module'
    import { modelConfigSchema } from '${new URL('../dist/schema.js', import.meta.url)}'
    const loaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('protobufjs'))
    console.log(loaded(), modelConfigSchema().name, loaded())`
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { encoding: 'utf8' })
  t.match(output, /false.* ModelConfig .*true/)
})
