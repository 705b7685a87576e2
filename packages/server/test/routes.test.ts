// What each route answers, through our client and through plain HTTP.
import { isDeepStrictEqual } from 'node:util'
import { deflateSync, gunzipSync, gzipSync, inflateSync } from 'node:zlib'
import t from 'tap'
import { javascript } from '../../runtime/test/support.ts'
import { binaryRequest, examples, serveHttp } from './support.ts'

const MAX_INPUT_BYTES = 100_000
const { client, call, runtime } = await serveHttp(t, examples(t), { maxInputBytes: MAX_INPUT_BYTES })

const ECHO = '/v2/models/echo/infer'
const JSON_LENGTH = 'inference-header-content-length'
const echoOf = (datatype, data) =>
  JSON.stringify({ inputs: [{ name: datatype, datatype, shape: [data.length], data }] })
const row = (value) => ({ shape: [1, 16], data: new Float32Array(16).fill(value) })

t.test('health and metadata', async (t) => {
  t.ok((await client.isLive()) && (await client.isReady()))
  t.ok(await client.isModelReady('adder', { version: 1 }))
  t.notOk(await client.isModelReady('adder', { version: 2 }))
  t.match(await client.serverMetadata(), { name: 'consort', version: '1.2.3', extensions: Array })
  t.match(await client.modelMetadata('ensemble_add_sub'), { platform: 'ensemble', versions: ['1'] })
  t.match(await client.modelConfig('adder'), { name: 'adder', max_batch_size: 8 })
  t.match(await client.statistics('adder', { version: 1 }), [{ name: 'adder', version: '1' }])
  t.equal((await client.statistics()).length, runtime.statistics().length)
  t.equal((await call('/v2/models/%61dder/versions/1?a=/b')).json().name, 'adder')
  t.strictSame((await call('/v2/consort/workers')).json(), { workers: runtime.workers() })
  t.match((await call('/v2/consort/memory')).json(), { budget_bytes: runtime.memoryStatus().budget_bytes })
})

t.test('a model that failed to load makes the server unready, if readiness is strict', async (t) => {
  for (const strictReadiness of [true, false]) {
    const { client } = await serveHttp(
      t,
      { broken: javascript('not JavaScript') },
      { strictReadiness, exitOnError: false },
    )
    t.equal(await client.isLive(), true)
    t.equal(await client.isReady(), !strictReadiness)
    await t.rejects(client.infer('broken', {}), { code: 'UNAVAILABLE' })
  }
})

t.test('the client gets the same answer in every encoding', async (t) => {
  const inputs = {
    INT64: { shape: [2], data: BigInt64Array.of(-(2n ** 63n), 2n ** 53n + 1n) },
    FP32: { shape: [3], data: Float32Array.of(0.1, NaN, -Infinity) },
    BYTES: { shape: [2], data: [Buffer.from('né\0'), Buffer.alloc(0)] },
    UINT16: { shape: [10_000], data: Uint16Array.from({ length: 10_000 }, (_, index) => index) },
  }
  for (const binary of [true, false]) {
    for (const compression of [undefined, 'gzip', 'deflate']) {
      const result = await client.infer('echo', inputs, { binary, compression, id: 'é' })
      t.match(result, { id: 'é', modelName: 'echo', modelVersion: 1 })
      for (const [datatype, { shape, data }] of Object.entries(inputs)) {
        const output = result.outputs[`${datatype}_OUT`]
        t.ok(isDeepStrictEqual(output, { datatype, shape, data }), `${datatype}, binary ${binary}, ${compression}`)
      }
    }
  }
})

t.test('outputs, classes and parameters', async (t) => {
  const inputs = { INPUT0: { shape: [1, 16], data: Float32Array.from(Array(16).keys()) }, INPUT1: row(1) }
  const some = await client.infer('ensemble_add_sub', inputs, { outputs: ['OUTPUT1'] })
  t.strictSame(Object.keys(some.outputs), ['OUTPUT1'])
  const classes = await client.infer('ensemble_add_sub', inputs, { classification: { OUTPUT0: 2 } })
  t.strictSame(classes.outputs.OUTPUT0.data.map(String), ['16.000000:15', '15.000000:14'])
  await t.rejects(
    client.infer('echo', { INT8: { shape: [1], data: Int8Array.of(1) } }, { parameters: { fail: 2n ** 60n + 1n } }),
    {
      code: 'INTERNAL',
      message: /told to fail with 1152921504606846977/,
    },
  )
})

t.test('a raw body, sent in chunks', async (t) => {
  const bytes = Buffer.from(row(2.5).data.buffer)
  const answer = await call('/v2/models/identity/infer', [bytes.subarray(0, 7), bytes.subarray(7)], {
    [JSON_LENGTH]: 0,
  })
  const jsonLength = Number(answer.headers[JSON_LENGTH])
  t.equal(answer.headers['content-type'], 'application/octet-stream')
  t.strictSame(JSON.parse(answer.body.subarray(0, jsonLength)).outputs[0].shape, [1, 16])
  t.strictSame(answer.body.subarray(jsonLength), bytes)
})

t.test('a response follows Accept-Encoding', async (t) => {
  const cases = [
    ['gzip, deflate', 'gzip'],
    ['br, Deflate,gzip', 'deflate'],
    ['gzip;q=0.5, deflate; q=0.8', 'deflate'],
    ['gzip;q=0.5, identity', undefined],
    ['gzip;q=0', undefined],
    ['br', undefined],
  ]
  for (const [accepted, coding] of cases) {
    const { headers, body } = await call(ECHO, echoOf('INT8', [7]), { 'accept-encoding': accepted })
    t.equal(headers['content-encoding'], coding, accepted)
    t.strictSame(JSON.parse({ gzip: gunzipSync, deflate: inflateSync }[coding]?.(body) ?? body).outputs[0].data, [7])
  }
})

t.test('the size limit leaves binary tensors to the budget', async (t) => {
  const { body, headers } = binaryRequest(10 * MAX_INPUT_BYTES)
  t.equal((await call(ECHO, body, headers)).status, 200)
})

t.test('a bad request gets its status and its cause, and the connection lives on', async (t) => {
  const good = echoOf('INT8', [1])
  const tooLong = good.padEnd(MAX_INPUT_BYTES + 1)
  const gzipped = { 'content-encoding': 'gzip' }
  const asJson = (datatype, bytes) => {
    const json = JSON.stringify({
      inputs: [{ name: datatype, datatype, shape: [1], parameters: { binary_data_size: bytes.length } }],
    })
    return [[json, Buffer.from(bytes)], { [JSON_LENGTH]: json.length }]
  }
  const cases = [
    [404, /no route \/v1/, '/v1'],
    [404, /no route/, '/v2/models/echo/versions/1/infer/more'],
    [404, /missing/, '/v2/models/missing/config'],
    [404, /__proto__/, '/v2/models/__proto__/stats'],
    [404, /missing/, '/v2/models/missing/infer', good],
    [404, /version 'latest'/, '/v2/models/echo/versions/latest'],
    [404, /echo/, '/v2/models/echo/versions/0/infer', good],
    [400, /model name '%zz'/, '/v2/models/%zz'],
    [405, /takes POST, not GET/, ECHO],
    [405, /takes GET, not POST/, '/v2/health/live', good],
    [400, /failed to parse the JSON at line 1, column 12/, ECHO, '{"inputs":['],
    [400, /a raw request/, ECHO, ''],
    [400, /element 0 of its data: 128/, ECHO, echoOf('INT8', [128])],
    [400, /unexpected inference input/, ECHO, good.replace('INT8', 'other')],
    [400, /unexpected inference output/, ECHO, good.replace('{', '{"outputs":[{"name":"other"}],')],
    [400, /input byte size mismatch/, ECHO, ...asJson('INT32', [1, 2, 3])],
    [400, /output 'BYTES_OUT' is not UTF-8.*use binary/, ECHO, ...asJson('BYTES', [1, 0, 0, 0, 255])],
    [400, /Inference-Header-Content-Length must be/, ECHO, good, { [JSON_LENGTH]: '-1' }],
    [400, /Inference-Header-Content-Length is 999/, ECHO, good, { [JSON_LENGTH]: 999 }],
    [400, /JSON exceeds the maximum allowed/, ECHO, tooLong, { [JSON_LENGTH]: tooLong.length }],
    [400, /request body exceeds the maximum allowed/, ECHO, tooLong],
    [400, /request body exceeds the maximum allowed/, ECHO, [tooLong, tooLong], { [JSON_LENGTH]: 0 }],
    [400, /data of input 'INT64' exceeds the maximum allowed/, ECHO, echoOf('INT64', Array(20_000).fill(0))],
    [400, /decompressed body exceeds the maximum allowed/, ECHO, gzipSync(Buffer.alloc(50e6)), gzipped],
    [400, /not valid gzip/, ECHO, deflateSync(good), gzipped],
    [400, /not valid gzip/, ECHO, gzipSync(good).subarray(0, -4), gzipped],
    [400, /not valid gzip/, ECHO, '', gzipped],
    [501, /Content-Encoding 'br'/, ECHO, good, { 'content-encoding': 'br' }],
  ]
  const { socket } = await call('/v2')
  for (const [status, error, ...request] of cases) {
    const answer = await call(...request)
    t.match({ status: answer.status, ...answer.json() }, { status, error }, error.source)
  }
  const last = await call(ECHO, good.padEnd(MAX_INPUT_BYTES))
  t.equal(last.status, 200)
  t.ok(last.socket === socket)
})
