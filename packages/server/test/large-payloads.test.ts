// Payloads that are too large for the coordinator's thread must come out as small ones do.
import { once } from 'node:events'
import { gunzipSync, gzipSync } from 'node:zlib'
import t from 'tap'
import { ensemble, javascript, step, tensor, until } from '../../runtime/test/support.ts'
import { openGrpc } from './grpc-support.ts'
import { binaryRequest, echo, serveHttp } from './support.ts'

const COUNT = 200_000
const numbers = Array.from({ length: COUNT }, (_, index) => index % 101)
const texts = numbers.map((number) => `é${number}`)
const input = (datatype, data) => ({ name: datatype, datatype, shape: [data.length], data })

const sizes = javascript(
  `export async function* execute({ inputs: { X } }) {
    for (const size of X.data) yield { Y: { shape: [size], data: new Int32Array(size).fill(size) } }
  }`,
  { maxBatchSize: 0, decoupled: true, inputs: [tensor('X', 'INT32', [-1])], outputs: [tensor('Y', 'INT32', [-1])] },
)
const counting = javascript(
  'let count = 0\nexport const execute = () => ({ Y: { shape: [1], data: Int32Array.of(++count) } })',
  { maxBatchSize: 0, inputs: [tensor('X', 'INT32', [-1])], outputs: [tensor('Y', 'INT32', [1])] },
)
const port = (name) => [tensor(name, 'INT32', [-1])]
const adding = (amount, spec = {}) =>
  javascript(
    `export const execute = ({ inputs: { X } }) => ({ Y: { ...X, data: X.data.map((x) => x + ${amount}) } })`,
    {
      maxBatchSize: 2,
      inputs: port('X'),
      outputs: port('Y'),
      ...spec,
    },
  )
const chosen = ensemble([step('plus1', 'X', 'Y', { when: 'odd' }), step('plus2', 'X', 'Y', { unless: 'odd' })], {
  inputs: [...port('X'), tensor('odd', 'BOOL', [1])],
  outputs: port('Y'),
})
const cached = adding(3, { extra: 'response_cache { enable: true }' })
const models = { echo, sizes, counting, plus1: adding(1), plus2: adding(2), chosen, cached }
const { call, client, connect, memory, runtime, statistics } = await serveHttp(t, models, {
  runtime: { responseCacheSize: 32 << 20 },
})
const infer = (body, headers?) => call('/v2/models/echo/infer', JSON.stringify(body), headers)

t.test('JSON goes in and out for every kind of data', async (t) => {
  const inputs = [
    input('BOOL', numbers.map(Boolean)),
    ...['UINT8', 'INT64'].map((datatype) => input(datatype, numbers)),
    ...['FP32', 'FP64'].map((datatype) =>
      input(
        datatype,
        numbers.map((number) => number / 8),
      ),
    ),
    input('BYTES', texts),
  ]
  const expected = JSON.stringify(inputs.map((input) => ({ ...input, name: `${input.name}_OUT` })))
  const { id, outputs } = (await infer({ id: 'large', inputs })).json()
  t.equal(id, 'large')
  t.ok(JSON.stringify(outputs) === expected)
  const { body } = await infer({ inputs }, { 'accept-encoding': 'gzip' })
  t.ok(JSON.stringify(JSON.parse(gunzipSync(body)).outputs) === expected, 'compressed')
  const generated = await call('/v2/models/echo/generate', JSON.stringify({ BYTES: texts }))
  t.ok(generated.json().BYTES_OUT.join() === texts.join(), 'by generate')
})

t.test('binary tensors do, in chunks of any size', async (t) => {
  const { body, headers } = binaryRequest(6 << 20)
  const pieces = Array.from({ length: 3000 }, (_, at) => body.subarray(at, at + 1))
  const answer = await call('/v2/models/echo/infer', [...pieces, body.subarray(3000)], headers)
  t.ok(answer.body.subarray(-(6 << 20)).equals(body.subarray(-(6 << 20))))
  const data = numbers.map((number) => Buffer.alloc(number % 30, number))
  const { outputs } = await client.infer('echo', { BYTES: { datatype: 'BYTES', shape: [COUNT], data } })
  t.ok(Buffer.concat(outputs.BYTES_OUT.data).equals(Buffer.concat(data)))
})

t.test('what is wrong with one is said as for a small one', async (t) => {
  const errorOf = async (body, headers?) => (await call('/v2/models/echo/infer', body, headers)).json().error
  const fits = input('INT8', numbers)
  const wrong = JSON.stringify({ inputs: [fits, input('UINT8', [...numbers, 256])] })
  t.match(await errorOf(wrong), `cannot hold element ${COUNT} of its data: 256`)
  t.match(await errorOf(wrong.slice(0, -1)), /failed to parse the JSON at line 1/)
  t.match(await errorOf(JSON.stringify({ inputs: [fits, fits] })), /'INT8' is given twice/)
  const { body, headers } = binaryRequest(3 << 20)
  const asStrings = Buffer.from(
    body.toString('latin1').replaceAll('UINT8', 'BYTES').replace('[3145728]', '[1000000]'),
    'latin1',
  )
  t.match(await errorOf(asStrings, headers), /expected 1000000 string elements.*runs past the end/)
  const { UINT8, BYTES } = { UINT8: input('UINT8', numbers), BYTES: { ...input('BYTES', ['']), data: undefined } }
  const head = JSON.stringify({ inputs: [UINT8, { ...BYTES, parameters: { binary_data_size: 5 } }] })
  const notText = Buffer.concat([Buffer.from(head), Buffer.of(1, 0, 0, 0, 255)])
  t.match(
    await errorOf(notText, { 'inference-header-content-length': head.length }),
    /not UTF-8.*cannot travel as JSON/,
  )
  await until(() => memory().used_bytes === 0 && memory().arena_blocks === 0)
})

t.test('classes are found in a large output', async (t) => {
  const outputs = [{ name: 'INT32_OUT', parameters: { classification: 2 } }]
  const answer = await infer({ inputs: [input('INT32', numbers.with(150_000, 500))], outputs })
  t.same(answer.json().outputs[0].data, ['500:150000', '100:100'])
})

t.test('a stream keeps the order of large and small responses', async (t) => {
  const wanted = [COUNT, 1, 2, COUNT + 1, 3]
  for (const binary of [true, false]) {
    const got = []
    for await (const { outputs } of client.inferStream(
      'sizes',
      { X: { shape: [5], data: Int32Array.from(wanted) } },
      { binary },
    ))
      got.push(outputs.Y.data.at(-1))
    t.same(got, wanted)
  }
})

function post(model, body) {
  return `POST /v2/models/${model} HTTP/1.1\r\nHost: test\r\nContent-Length: ${body.length}\r\n\r\n${body}`
}

t.test('a small request does not overtake a large one on its connection', async (t) => {
  const socket = connect().end([numbers, [1]].map((X) => post('counting/generate', JSON.stringify({ X }))).join(''))
  t.same(String(Buffer.concat(await socket.toArray())).match(/"Y":\d/g), ['"Y":1', '"Y":2'])
})

t.test('nor does a plain request overtake a compressed one', async (t) => {
  const body = JSON.stringify({ inputs: [{ name: 'X', datatype: 'INT32', shape: [1], data: [1] }] })
  const zipped = post('counting/infer', gzipSync(body).toString('latin1')).replace(
    'Host',
    'Content-Encoding: gzip\r\nHost',
  )
  const socket = connect().end(zipped + post('counting/infer', body), 'latin1')
  t.same(String(Buffer.concat(await socket.toArray())).match(/"data":\[\d/g), ['"data":[3', '"data":[4'])
})

t.test('a payload does not wait behind much larger ones', async (t) => {
  const order = []
  const encode = async (count) => {
    const outputs = [{ name: 'Y', datatype: 'UINT8', shape: [count], bytes: Buffer.alloc(count) }]
    const response = { id: '', modelName: 'm', modelVersion: 1, outputs }
    await runtime.codecs.encode(response, { format: 'infer', binaryOutputs: false }, () => order.push(count) > 0)
  }
  await Promise.all([...Array(5).fill(2 << 20), COUNT].map(encode))
  t.equal(order.at(-1), 2 << 20)
})

t.test('clients that leave at any point leave nothing behind', async (t) => {
  const request = post('echo/infer', JSON.stringify({ inputs: [input('INT32', numbers)] }))
  const leave = async (_, index) => {
    const socket = connect()
    await new Promise((sent) => socket.write(request, sent))
    if (index % 2) await once(socket, 'readable')
    socket.resetAndDestroy()
  }
  await Promise.all(Array.from({ length: 24 }, leave))
  t.equal((await infer({ inputs: [input('INT32', numbers)] })).status, 200)
  await until(() => memory().used_bytes === 0 && memory().arena_blocks === 0)
})

t.test('large rows are chosen, split, joined and merged', async (t) => {
  const odd = [true, false, true, false, true, false, true, false]
  const data = Int32Array.from({ length: 8 * COUNT }, (_, at) => at)
  const { outputs } = await client.infer('chosen', {
    X: { shape: [8, COUNT], data },
    odd: { datatype: 'BOOL', shape: [8, 1], data: odd },
  })
  t.ok(outputs.Y.data.every((y, at) => y === at + (odd[Math.floor(at / COUNT)] ? 1 : 2)))
  t.same(outputs.Y.shape, [8, COUNT])
})

t.test('a large input is found in the cache only by all of its bytes', async (t) => {
  const ask = async (last) => {
    const X = { shape: [1, 3 * COUNT], data: new Int32Array(3 * COUNT).fill(last, -1) }
    return (await client.infer('cached', { X })).outputs.Y.data.at(-1)
  }
  t.same([await ask(1), await ask(2), await ask(1)], [4, 5, 4])
  t.equal(statistics('cached').inference_stats.cache_hit.count, 1)
})

t.test('gRPC takes large messages, raw or typed, and a stream keeps their order', async (t) => {
  const grpc = await openGrpc(t, runtime)
  const bytes = Buffer.alloc(5 << 20, 'a pattern of odd length')
  const raw = { inputs: [{ name: 'UINT8', datatype: 'UINT8', shape: [bytes.length] }], raw_input_contents: [bytes] }
  const typed = { inputs: [{ name: 'UINT8', datatype: 'UINT8', shape: [COUNT], contents: { uint_contents: numbers } }] }
  t.ok((await grpc.call('ModelInfer', { model_name: 'echo', ...raw })).raw_output_contents[0].equals(bytes))
  t.ok(
    (await grpc.call('ModelInfer', { model_name: 'echo', ...typed })).raw_output_contents[0].equals(
      Buffer.from(numbers),
    ),
  )

  const stream = grpc.stream()
  const wrong = { ...raw, raw_input_contents: [bytes, bytes] }
  for (const [id, fields] of Object.entries({ raw, small: {}, wrong, typed }))
    stream.send({ model_name: 'echo', id, ...fields })
  stream.stream.end()
  t.match(await stream.status, /^OK/)
  t.same(
    stream.messages.map(
      ({
        error_message,
        infer_response: {
          id,
          raw_output_contents: [output],
        },
      }) => [id, error_message || output?.length],
    ),
    [
      ['raw', bytes.length],
      ['small', undefined],
      ['wrong', 'raw_input_contents has 2 entries for 1 inputs'],
      ['typed', COUNT],
    ],
  )
  await until(() => memory().used_bytes === 0 && memory().arena_blocks === 0)
})

t.test('a long string in any field gets a short answer', async (t) => {
  const grpc = await openGrpc(t, runtime)
  const long = ` /${'a'.repeat(9 << 20)}`
  const tensor = { name: 'INT8', datatype: 'INT8', shape: [0] }
  const fields = (string) => [
    { id: long },
    { parameters: { [long]: string('') } },
    { parameters: { a: string(long) } },
    { parameters: { sequence_id: string(long) } },
    { parameters: { priority: string(long) } },
    { inputs: [{ ...tensor, name: long, data: [] }] },
    { inputs: [{ ...tensor, datatype: long }] },
    { inputs: [{ ...tensor, parameters: { shared_memory_region: string(long) } }] },
    { outputs: [{ name: long }] },
  ]
  const isShort = (answer) => typeof answer === 'string' && answer.length < 40_000
  for (const body of fields((text) => text)) t.ok(isShort((await infer({ inputs: [], ...body })).json().error))
  for (const body of [...fields((string_param) => ({ string_param })), { model_name: long }, { model_version: long }]) {
    t.ok(isShort(await grpc.call('ModelInfer', { model_name: 'echo', ...body })))
    const stream = grpc.stream()
    stream.send({ model_name: 'echo', ...body })
    stream.stream.end()
    await stream.status
    t.ok(isShort(stream.messages[0].error_message + stream.messages[0].infer_response.id))
  }
})
