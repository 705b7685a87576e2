// Each row is a request, and what is expected of its refusal: words that both servers say, or how they differ.
import { toBinary, WIRES } from '../support/client.ts'
import { statuses } from '../support/compare.ts'
import { rows, tensor, vector } from '../support/tensors.ts'

const A = rows()
const mix = (inputs, more = {}) => ({ model: 'mix', inputs, ...more })
const probe = (parameters, model = 'probe') => ({ model, inputs: { A }, parameters })
const copy = (input, more = {}) => ({ model: 'copy', inputs: { [input.datatype]: input }, ...more })
const classes = (name, classification) => ({ outputs: [{ name, parameters: { classification } }] })
const HALVES = { fails: false, differs: statuses('FP16 and BF16 as JSON numbers', 400, 200) }
const CODES = [
  'UNKNOWN',
  'INTERNAL',
  'NOT_FOUND',
  'INVALID_ARG',
  'UNAVAILABLE',
  'UNSUPPORTED',
  'ALREADY_EXISTS',
  'CANCELLED',
]

/** Statuses are Triton's, and then Consort's. */
const differs = (name, triton, consort) => ({ differs: statuses(name, triton, consort) })
const onEach = (name, http, grpc) => ({ ...differs(name, ...http), grpc: differs(name, ...grpc) })
const allowed = (name) => ({ fails: false, ...onEach(name, [400, 200], ['INVALID_ARGUMENT', 'OK']) })
const MALFORMED = differs(
  'Malformed JSON, a field of the wrong type, a negative size, `data` that does not fit its shape',
  500,
  400,
)
const MISTYPED = { json: MALFORMED, binary: MALFORMED }
const UNCHECKED = onEach(
  'A required input is missing, and an optional one is given',
  [500, 400],
  ['INTERNAL', 'INVALID_ARGUMENT'],
)
const TWICE = onEach('An output is asked for twice', [200, 400], ['OK', 'INVALID_ARGUMENT'])
const NOT_ONE = differs('`generate` gets no response, or several', 200, 500)
const MODEL_FAILS = differs('A model fails under `generate`', 400, 503)
const WRAPS = 'An integer that its data type cannot hold'

const ON_EVERY_WIRE = [
  ['an unknown model', { model: 'nothing', inputs: { A } }, { says: 'Request for unknown model' }],
  ['an unknown version', mix({ A }, { version: 3 }), { says: 'Request for unknown model' }],
  ['no inputs', mix({})],
  ['a missing input', mix({ B: A }), UNCHECKED],
  ['an unknown input', mix({ A, C: A }), { says: 'unexpected inference input' }],
  [
    'an input twice',
    mix([
      ['A', A],
      ['A', A],
    ]),
  ],
  ['an unknown output', mix({ A }, { outputs: ['Z'] }), { says: 'unexpected inference output' }],
  ['an output twice', mix({ A }, { outputs: ['X', 'X'] }), TWICE],
  ['the wrong data type', mix({ A: { ...A, datatype: 'INT32' } }), { says: 'data-type is' }],
  ['an unknown data type', mix({ A: { ...A, datatype: 'FP33', bytes: Buffer.alloc(16) } })],
  ['the wrong shape', mix({ A: tensor('FP32', [1, 3], [1, 2, 3]) }), { says: 'unexpected shape for input' }],
  ['no batch axis', mix({ A: { ...A, shape: [4] } }), { says: 'unexpected shape for input' }],
  ['no axes', mix({ A: tensor('FP32', [], [1]) })],
  ['too large a batch', mix({ A: rows(9) }), { says: 'batch-size must be <=' }],
  ['batches of two sizes', mix({ A, B: rows(2) }), { says: 'batch size does not match other inputs' }],
  [
    'too large a batch for an ensemble',
    { model: 'pipeline', inputs: { A: rows(9) } },
    { says: 'batch-size must be <=' },
  ],
  [
    "an ensemble's inner tensor",
    { model: 'pipeline', inputs: { A }, outputs: ['t1'] },
    { says: 'unexpected inference output' },
  ],
  [
    'no value for what a step needs',
    { model: 'needy', inputs: { B: A } },
    { says: "in ensemble 'needy'", ...UNCHECKED },
  ],
  ['a step leaves out what the next needs', probe({ omit: 'X' }, 'after_probe'), { says: "in ensemble 'after_probe'" }],
  [
    'a decoupled model',
    { model: 'count', inputs: { N: vector('INT32', 1) } },
    { says: 'decoupled transaction policy' },
  ],
  [
    'a decoupled ensemble',
    { model: 'counted', inputs: { N: vector('INT32', 1) } },
    { says: 'decoupled transaction policy' },
  ],
  ['a reserved parameter', probe({ triton_mine: 1 })],
  ['a priority that is text', probe({ priority: 'high' }), MISTYPED],
  ['a negative priority', probe({ priority: -1 }), MISTYPED],
  ['a timeout that is text', probe({ timeout: 'soon' }), MISTYPED],
  ['a flag that is a number', probe({ sequence_id: 9, sequence_start: 1 }, 'direct'), MISTYPED],
  ['no sequence id', probe({}, 'direct'), { says: 'correlation ID' }],
  ['no START', probe({ sequence_id: 9 }, 'direct'), { says: 'must specify the START flag' }],
  ['no START for a step', probe({ sequence_id: 9 }, 'running'), { says: 'must specify the START flag' }],
  [
    'a batch in a sequence',
    { ...probe({ sequence_id: 9, sequence_start: true }, 'direct'), inputs: { A: rows(2) } },
    { says: 'must specify batch-size 1' },
  ],
  ['a count of classes that is text', mix({ A }, classes('X', 'two')), MISTYPED],
  ['a negative count of classes', mix({ A }, classes('X', -1)), MISTYPED],
  ['a model raises', probe({ raise: true }), { says: 'told to raise' }],
  ['a step raises', probe({ raise: true }, 'probed'), { says: 'told to raise' }],
  [
    'a script calls an unknown model',
    probe({ target: 'nothing' }, 'call'),
    onEach('A call that fails before it runs', [500, 404], ['INTERNAL', 'NOT_FOUND']),
  ],
  ...CODES.flatMap((fail) => [
    [`a model fails with ${fail}`, probe({ fail }), { says: 'told to fail' }],
    [`a step fails with ${fail}`, probe({ fail }, 'probed'), { says: "in ensemble 'probed'" }],
  ]),
  ['too few elements', mix({ A: { ...A, data: [1, 2, 3] } }), { json: MALFORMED }],
  ['too many elements', mix({ A: { ...A, data: [1, 2, 3, 4, 5] } }), { json: MALFORMED }],
  ['too few strings', copy(tensor('BYTES', [2], ['a']))],
  ['a negative size', copy(tensor('FP32', [-1], [1])), MISTYPED],
  ['a batch of no rows', mix({ A: rows(0) }), allowed('A request of no rows')],
  [
    'an output that feeds one that is wanted',
    { model: 'tapped', inputs: { A }, outputs: ['Y'] },
    allowed('A request for some outputs'),
  ],
]

const post =
  (body, headers?, route = 'mix/infer') =>
  (server) =>
    server.post(`/v2/models/${route}`, body, headers)
const json = (request) => (server) => server.json(request)
const grpc = (request) => (server) => server.grpc(request)
const BINARY = toBinary({ inputs: { A } })
const LENGTH = 'inference-header-content-length'
const contents = (datatype, field, ...data) => copy({ datatype, shape: [data.length], contents: { [field]: data } })

const ON_ONE_WIRE = [
  ['malformed JSON', post('{"inputs": ['), MALFORMED],
  ['an empty body', post('')],
  ['an array for a body', post('[]'), MALFORMED],
  ['no list of inputs', post({}), MALFORMED],
  ['an id that is a number', json(mix({ A }, { id: 1 })), MALFORMED],
  ['an input with no shape', json(mix({ A: { ...A, shape: undefined } })), MALFORMED],
  ['an input with no data', json(mix({ A: { ...A, data: undefined } }))],
  ['text for a number', json(copy(vector('FP32', '1'))), MALFORMED],
  ['a fraction for an integer', json(copy(vector('INT32', 1.5))), MALFORMED],
  ['a number for a boolean', json(copy(vector('BOOL', 1))), MALFORMED],
  ['a number for a string', json(copy(vector('BYTES', 1))), MALFORMED],
  ['a negative unsigned integer', json(copy(vector('UINT32', -1))), MALFORMED],
  ['an integer that does not fit', json(copy(vector('INT8', 200))), differs(WRAPS, 200, 400)],
  ['FP16 in JSON', json(copy(vector('FP16', 1))), HALVES],
  ['FP16 out as JSON', json({ model: 'spread', inputs: { A }, outputs: ['FP16'] }), HALVES],
  ['a parameter that is an object', json(probe({ nested: { a: 1 } }))],
  ['binary data cut short', post(BINARY.body.subarray(0, -1), BINARY.headers)],
  ['binary data left over', post(Buffer.concat([BINARY.body, Buffer.of(0)]), BINARY.headers)],
  ['a JSON length past the body', post(BINARY.body, { [LENGTH]: 9999 })],
  ['a JSON length that is no number', post(BINARY.body, { [LENGTH]: 'many' })],
  ['a raw request of the wrong size', post(Buffer.alloc(15), { [LENGTH]: 0 }, 'pipeline/infer')],
  ['a raw request for two inputs', post(Buffer.alloc(16), { [LENGTH]: 0 })],
  ['an unknown encoding', post(BINARY.body, { ...BINARY.headers, 'content-encoding': 'br' })],
  ['a body that is not gzip', post(BINARY.body, { ...BINARY.headers, 'content-encoding': 'gzip' })],
  ['an unknown route', (server) => server.get('/v2/nothing')],
  ['an unknown route of a model', (server) => server.get('/v2/models/mix/nothing')],
  ['GET for infer', (server) => server.get('/v2/models/mix/infer')],
  ['POST for a config', post({}, {}, 'mix/config')],
  ['generate with malformed JSON', post('{', {}, 'mix/generate'), differs('A bad `generate` body', 500, 400)],
  ['generate with a missing input', post({ B: [1, 2, 3, 4] }, {}, 'mix/generate')],
  ['generate with too few elements', post({ A: [1, 2, 3] }, {}, 'mix/generate')],
  [
    'generate with a key twice',
    post({ A: [1, 2, 3, 4], k: 1, parameters: { k: 2 } }, {}, 'mix/generate'),
    differs('A `generate` key both inside `parameters` and beside it', 200, 400),
  ],
  ['generate on an unknown model', post({}, {}, 'nothing/generate')],
  ['generate with two responses', post({ N: 2 }, {}, 'count/generate'), NOT_ONE],
  ['generate with no response', post({ N: 0 }, {}, 'count/generate'), NOT_ONE],
  ['generate on a model that fails', post({ A: [1, 2, 3, 4], fail: 'UNAVAILABLE' }, {}, 'probe/generate'), MODEL_FAILS],
  [
    'generate_stream on a model that fails',
    post({ N: 0, fail: 'UNAVAILABLE' }, {}, 'count/generate_stream'),
    MODEL_FAILS,
  ],
  ['contents in the wrong field', grpc(contents('FP32', 'int_contents', 1))],
  ['contents that do not fit', grpc(contents('INT8', 'int_contents', 200)), differs(WRAPS, 'OK', 'INVALID_ARGUMENT')],
  ['contents and raw contents', grpc(mix({ A: { ...A, contents: { fp32_contents: A.data } } }))],
  ['a string cut short', grpc(copy({ datatype: 'BYTES', shape: [1], bytes: Buffer.of(9, 0, 0, 0, 97) }))],
  [
    'an unsigned parameter',
    grpc(probe({ mine: { uint64_param: 1 } })),
    { fails: false, ...differs('A custom parameter of type `uint64_param`', 'INVALID_ARGUMENT', 'OK') },
  ],
]

export async function badRequests(t, { same }) {
  for (const [label, request, expected = {}] of ON_EVERY_WIRE) {
    for (const wire of WIRES) {
      await same(t, `${label}, by ${wire}`, (server) => server[wire](request), {
        fails: true,
        ...expected,
        ...expected[wire],
      })
    }
  }
  for (const [label, ask, expected] of ON_ONE_WIRE) await same(t, label, ask, { fails: true, ...expected })
}
