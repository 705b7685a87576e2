// Requests with one response: data types, parameters, classification, and the other forms that a request can take.
import { deflateSync, gzipSync } from 'node:zlib'
import { toBinary, WIRES } from '../support/client.ts'
import { difference } from '../support/compare.ts'
import { bytesOf, rows, tensor, vector } from '../support/tensors.ts'

const EXTREMES = {
  BOOL: [true, false],
  UINT8: [0, 255],
  UINT16: [0, 65535],
  UINT32: [0, 2 ** 32 - 1],
  UINT64: [0n, 2n ** 64n - 1n],
  INT8: [-128, 127],
  INT16: [-32768, 32767],
  INT32: [-(2 ** 31), 2 ** 31 - 1],
  INT64: [-(2n ** 63n), 2n ** 63n - 1n],
  FP32: [0.1, 3.4e38, 1e-45, NaN, Infinity, -Infinity],
  FP64: [0.1, 1.5e300, -2.5],
  BYTES: ['', 'plain', 'naïve 猫 🐈', 'a "quote"\n\\'],
}
const CONTENTS = {
  BOOL: 'bool',
  UINT8: 'uint',
  INT16: 'int',
  INT64: 'int64',
  UINT64: 'uint64',
  FP32: 'fp32',
  FP64: 'fp64',
  BYTES: 'bytes',
}

const A = rows()
const classes = (name, classification) => [{ name, parameters: { classification } }]
const askedFor = (names) => (seen) => JSON.parse(seen).outputs.join() === names
const SCORES = tensor('FP32', [2, 4], [1, 9, 4, 20, 8, 2, 30, 5])

const ON_EVERY_WIRE = {
  'an id': { model: 'probe', id: 'naïve', inputs: { A } },
  'a version': { model: 'mix', version: 1, inputs: { A } },
  'an optional input': { model: 'mix', inputs: { B: rows(8, 5), A: rows(8) } },
  'an empty list of outputs': { model: 'mix', inputs: { A }, outputs: [] },
  'an empty tensor': { model: 'copy', inputs: { FP32: vector('FP32'), BYTES: vector('BYTES') } },
  'reshaped inputs and outputs': { model: 'reshaped', inputs: { A: { ...rows(2), shape: [2, 2, 2] } } },
  parameters: {
    model: 'probe',
    inputs: { A },
    parameters: { text: 'a', whole: -3, flag: true, priority: 1, timeout: 60_000_000 },
  },
  'what a step is told': {
    model: 'probed',
    id: 'r',
    inputs: { A },
    parameters: { text: 'a', sequence_id: 5, sequence_start: true },
  },
  'an output that a model leaves out': { model: 'probe', inputs: { A }, parameters: { omit: 'SEEN' } },
  'an output that a step leaves out': { model: 'probed', inputs: { A }, parameters: { omit: 'SEEN' } },
  'a script that calls a model': { model: 'call', inputs: { A }, parameters: { target: 'mix' } },
  'a script that calls an ensemble': { model: 'call', inputs: { A }, parameters: { target: 'pipeline' } },
  'classes with labels': { model: 'mix', inputs: { A: SCORES }, outputs: classes('X', 3) },
  'classes without labels': { model: 'mix', inputs: { A: SCORES }, outputs: classes('Y', 1) },
  'more classes than there are': { model: 'mix', inputs: { A: SCORES }, outputs: classes('X', 9) },
  "classes with a step's labels": { model: 'labelled', inputs: { A: SCORES }, outputs: classes('X', 4) },
  'classes with no batch': { model: 'rows', inputs: { A: SCORES }, outputs: classes('X', 5) },
  'classes of integers': {
    model: 'spread',
    inputs: { A: SCORES },
    outputs: [...classes('INT64', 2), ...classes('UINT8', 2), 'INT8'],
  },
  'classes of doubles': {
    model: 'copy',
    inputs: { FP64: vector('FP64', -0.5, 1e-7, 1234.56789, 1e21) },
    outputs: classes('FP64_OUT', 4),
  },
}

export async function inference(t, { same }) {
  const typed = Object.entries(EXTREMES).map(([type, data]) => [
    type,
    { model: 'copy', inputs: { [type]: vector(type, ...data) } },
  ])
  for (const [label, request] of [...typed, ...Object.entries(ON_EVERY_WIRE)]) {
    for (const wire of WIRES) await same(t, `${label}, by ${wire}`, (server) => server[wire](request))
  }

  await same(
    t,
    'what a step is asked for',
    (server) => server.json({ model: 'probed', inputs: { A }, outputs: ['SEEN'] }),
    {
      differs: difference('The outputs that a step is asked for', /SEEN\.data/, askedFor('SEEN,X'), askedFor('SEEN')),
    },
  )

  const inputs = { FP16: vector('FP16', 0x3c00, 0x7bff, 0x8001), BYTES: vector('BYTES', Buffer.of(0xff, 0, 0x80)) }
  for (const wire of ['binary', 'grpc'])
    await same(t, `what JSON cannot carry, by ${wire}`, (server) => server[wire]({ model: 'copy', inputs }))

  for (const [datatype, field] of Object.entries(CONTENTS)) {
    const data = EXTREMES[datatype].map((each) =>
      typeof each === 'string' ? Buffer.from(each) : typeof each === 'bigint' ? `${each}` : each,
    )
    const input = { datatype, shape: [data.length], contents: { [`${field}_contents`]: data } }
    await same(t, `typed contents of ${datatype}`, (server) =>
      server.grpc({ model: 'copy', inputs: { [datatype]: input } }),
    )
  }

  await same(t, 'nested data', (server) =>
    server.json({
      model: 'mix',
      inputs: {
        A: {
          ...A,
          data: [
            [1, 2],
            [3, 4],
          ],
        },
      },
    }),
  )
  const outputs = [{ name: 'X', parameters: { binary_data: true } }, 'Y']
  await same(t, 'one output of two as binary data', (server) => server.json({ model: 'mix', inputs: { A }, outputs }))
  await same(t, 'a raw request', (server) =>
    server.post('/v2/models/pipeline/infer', bytesOf(A), { 'inference-header-content-length': 0 }),
  )
  const { body, headers } = toBinary({ inputs: { A } })
  for (const [encoding, compress] of Object.entries({ gzip: gzipSync, deflate: deflateSync })) {
    const encodings = { 'content-encoding': encoding, 'accept-encoding': encoding }
    await same(t, encoding, (server) =>
      server.post('/v2/models/mix/infer', compress(body), { ...headers, ...encodings }),
    )
  }
}

export async function generate(t, { same }) {
  const cases = [
    ['mix/generate', { A: [1, 2, 3, 4] }],
    ['mix/versions/1/generate', { A: [1, 2, 3, 4], parameters: { B: [4, 3, 2, 1] } }],
    ['mix/generate_stream', { A: [1, 2, 3, 4] }],
    ['pipeline/generate', { A: [1, 2, 3, 4] }],
    ['copy/generate', { BYTES: 'one', BOOL: true, INT64: [1, 2], FP64: 0.5 }],
    ['probe/generate', { A: [1, 2, 3, 4], text: 'a', parameters: { whole: 3, flag: false } }],
    ['probe/generate', { A: [1, 2, 3, 4], id: 'r' }],
    ['count/generate', { N: 1 }],
    ['count/generate_stream', { N: 3 }],
    ['count/generate_stream', { N: 0 }],
    ['counted/generate_stream', { N: 3 }],
  ]
  for (const [path, body] of cases) {
    await same(t, `${path} ${JSON.stringify(body)}`, (server) => server.post(`/v2/models/${path}`, body))
  }
}
