// An OTLP/HTTP collector on loopback.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import protobuf from 'protobufjs'
import { until } from '../../runtime/test/support.ts'

const EXPORT = protobuf
  .parse(
    `syntax = "proto3";
    message Export { repeated Source sources = 1; }
    message Source { Resource resource = 1; repeated Scope scopes = 2; }
    message Resource { repeated Pair attributes = 1; }
    message Scope { repeated Span spans = 2; }
    message Pair { string key = 1; Value value = 2; }
    message Value { oneof kind { string text = 1; int32 integer = 3; } }
    message Status { string message = 2; int32 code = 3; }
    message Event { string name = 2; repeated Pair attributes = 3; }
    message Span {
      bytes trace = 1; bytes id = 2; string state = 3; bytes parent = 4; string name = 5; int32 kind = 6;
      fixed64 start = 7; fixed64 end = 8; repeated Pair attributes = 9; repeated Event events = 11; Status status = 15;
    }`,
  )
  .root.lookupType('Export')

const hex = (bytes) => Buffer.from(bytes).toString('hex')
const record = (pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, value[value.kind]]))

/** `answer` may leave an export hanging, or refuse it. */
export async function startCollector(t, answer = (response) => response.end()) {
  const spans = []
  const server = createServer(async (request, response) => {
    for (const { resource, scopes } of EXPORT.decode(await buffer(request)).sources) {
      for (const span of scopes.flatMap(({ spans }) => spans)) {
        spans.push({
          ...{ trace: hex(span.trace), id: hex(span.id), parent: hex(span.parent), state: span.state },
          ...{ name: span.name, kind: span.kind, start: span.start.toBigInt(), end: span.end.toBigInt() },
          ...{ attributes: record(span.attributes), resource: record(resource.attributes), headers: request.headers },
          events: span.events.map(({ name, attributes }) => ({ name, attributes: record(attributes) })),
          error: span.status?.code === 2 ? span.status.message : undefined,
        })
      }
    }
    answer(response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => void server.close().closeAllConnections())

  const requests = () => spans.filter(({ name }) => name === 'InferRequest')
  const withChildren = (span) => {
    const children = spans.filter(({ parent }) => parent === span.id).sort((a, b) => Number(a.start - b.start))
    return { ...span, children: children.map(withChildren) }
  }
  /** The span of the request with this id, which ends after all those below it. */
  const tree = async (id) => {
    const find = () => requests().find(({ attributes }) => attributes['triton.request_id'] === id)
    await until(find, `the span of request ${id}`)
    return withChildren(find())
  }
  return { url: `http://127.0.0.1:${server.address().port}/v1/traces`, spans, requests, tree }
}

/** Such as `a(b c(d))`, with siblings by name. */
export function outline({ name, children }) {
  return children.length === 0 ? name : `${name}(${children.map(outline).sort().join(' ')})`
}
