// inferStream with a server that has only generate_stream.
import { text } from 'node:stream/consumers'
import t from 'tap'
import { mock } from './support.ts'

const EVENTS = { 'content-type': 'text/event-stream' }
const METADATA = {
  inputs: [{ name: 'X', datatype: 'BYTES', shape: [-1, -1] }],
  outputs: [{ name: 'Y', datatype: 'INT64', shape: [-1, 2] }],
}
const inputs = { X: { shape: [1, 2], data: ['a', 'b'] } }

let refusal
const bodies = []
const { client } = await mock(t, async (request, response) => {
  if (request.url.endsWith('/m')) return response.end(JSON.stringify(METADATA))
  if (request.url.endsWith('/infer_stream')) return response.writeHead(refusal[0], refusal[1]).end(refusal[2])
  bodies.push(await text(request))
  response.writeHead(200, EVENTS).end('data: {"model_name":"m","model_version":"2","Y":[1,2],"p":true}\n\n')
})

t.test('it falls back, and gives tensors', async (t) => {
  for (refusal of [[404], [400, { 'content-length': 0 }]]) {
    t.same((await client.inferStream('m', inputs, { parameters: { n: 1 } }).next()).value, {
      id: '',
      modelName: 'm',
      modelVersion: 2,
      parameters: { p: true },
      outputs: { Y: { datatype: 'INT64', shape: [1, 2], data: BigInt64Array.of(1n, 2n) } },
    })
    t.same(bodies.splice(0), ['{"parameters":{"n":1},"X":["a","b"]}'])
  }
})

t.test('it neither changes a request nor sends one twice', async (t) => {
  refusal = [404]
  for (const call of [
    [{ X: { shape: [2, 1], data: ['a', 'b'] } }],
    [{ X: { shape: [1, 1], data: [Buffer.of(255)] } }],
    [inputs, { sequence: { id: 1 } }],
  ]) {
    await t.rejects(client.inferStream('m', ...call).next(), { code: 'UNSUPPORTED' })
  }
  refusal = [404, EVENTS, 'data: {"error":"it ran"}\n\n']
  await t.rejects(client.inferStream('m', inputs).next(), { code: 'NOT_FOUND', message: 'it ran' })
  t.same(bodies, [])
})

t.test('an output gets its shape only if no other would fit', async (t) => {
  let shape, count, config
  const { client } = await mock(t, (request, response) => {
    const outputs = [{ name: 'Y', datatype: 'INT32', shape }]
    if (request.url.endsWith('/m')) return response.end(JSON.stringify({ ...METADATA, outputs }))
    if (request.url.endsWith('/config') && config) return response.end(JSON.stringify(config))
    if (!request.url.endsWith('/generate_stream')) return response.writeHead(404).end()
    const event = { model_name: 'm', model_version: '1', Y: new Array(count).fill(0) }
    response.writeHead(200, EVENTS).end(`data: ${JSON.stringify(event)}\n\n`)
  })
  const cases = [
    [[-1, 4], 12, undefined, [3, 4]],
    [[-1, -1], 1, undefined, [1, 1]],
    [[-1, -1], 12, { max_batch_size: 8 }, [1, 12]],
    [[-1, -1], 12, { max_batch_size: 0 }, 'UNSUPPORTED'],
    [[-1, -1], 12, undefined, 'UNSUPPORTED'],
    [[-1, -1, -1], 12, { max_batch_size: 8 }, 'UNSUPPORTED'],
    [[-1, 5], 12, undefined, 'UNSUPPORTED'],
  ]
  for (const each of cases) {
    ;[shape, count, config] = each
    const stream = client.inferStream('m', inputs)
    const outcome = await stream.next().then(
      ({ value }) => value.outputs.Y.shape,
      ({ code }) => code,
    )
    await stream.return()
    t.same(outcome, each[3], JSON.stringify(each))
  }
})
