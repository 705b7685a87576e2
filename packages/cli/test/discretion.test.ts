// What clients do not learn, and cannot put on the server, unless a flag says so.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { PYTHON } from '../../../scripts/python.ts'
import { script } from '../../runtime/test/python-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, repository } from '../../runtime/test/support.ts'
import { ask, connectGrpc } from '../../server/test/grpc-support.ts'
import { startServer } from './support.ts'

const folder = repository(t, {
  add: onnx(addGraph()),
  raises: script('open(__file__ + ".missing")'),
  throws: javascript(`export function execute() { throw new Error(new Error('inner').stack) }`),
  outer: ensemble(pipe('raises')),
  broken: { config: 'backend: "python"', files: { '1/other.txt': '' } },
})
const temporary = repository(t)
const X = { inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }] }

async function start(...flags) {
  const common = ['--model-control-mode=explicit', '--load-model=*', '--exit-on-error=false', '--debug-tensors']
  const env = { ...process.env, TMPDIR: temporary }
  const server = await startServer(t, folder, [...common, `--python=${PYTHON}`, ...flags], { env })
  const post = async (path, body = {}) => {
    const response = await fetch(`${server.url}/v2/${path}`, { method: 'POST', body: JSON.stringify(body) })
    return `${response.status} ${await response.text()}`
  }
  const load = (name, config, files = {}) => {
    const encoded = Object.entries(files).map(([path, bytes]) => [
      `file:${path}`,
      Buffer.from(bytes).toString('base64'),
    ])
    const parameters = { config: JSON.stringify(config), ...Object.fromEntries(encoded) }
    return post(`repository/models/${name}/load`, { parameters })
  }
  const grpc = await connectGrpc(t, `127.0.0.1:${(await server.logged(/Started GRPC/)).port}`)
  return { ...server, post, load, grpc }
}

const [plain, open] = await Promise.all([start(), start('--debug-errors', '--allow-code-upload')])

/** Every way in which an error reaches a client. */
async function errorsOf({ post, get, grpc }) {
  const stream = grpc.open('ModelStreamInfer')
  stream.send(ask('raises', 1))
  await stream.has(1)
  stream.cancel()
  return {
    infer: await post('models/outer/infer', X),
    javascript: await post('models/throws/infer', X),
    explained: JSON.parse((await post('models/outer/infer', { ...X, parameters: { explain: true } })).slice(4)).explain,
    generate: await post('models/raises/generate', { X: 1 }),
    events: await post('models/raises/generate_stream', { X: 1 }),
    index: await post('repository/index'),
    load: await post('repository/models/broken/load'),
    status: JSON.stringify(await get('/v2/consort/status')),
    grpc: await grpc.call('ModelInfer', ask('outer', 1)),
    grpcStream: stream.lines()[0],
    grpcIndex: JSON.stringify(await grpc.call('RepositoryIndex')),
    grpcLoad: await grpc.call('RepositoryModelLoad', { model_name: 'broken' }),
  }
}

t.test('paths and tracebacks reach clients only with --debug-errors, and always the log', async (t) => {
  const [hidden, shown] = [await errorsOf(plain), await errorsOf(open)]
  for (const way of Object.keys(hidden)) {
    t.ok(shown[way].includes(folder), `${way} has a path to hide`)
    t.notOk(hidden[way].includes(folder), `${way} hides it`)
    t.notMatch(hidden[way], /most recent call|open\(|\\n +at /, `${way} has no frames`)
  }
  t.match(hidden.infer, /^500 .*step 1 \('raises'\).*FileNotFoundError.*'raises\/1\/model.py.missing'/)
  t.match(hidden.load, /broken\/1 holds no model.py/)
  t.match(shown.infer, /Traceback/)
  t.ok((await plain.logged(/Traceback/)).msg.includes(folder))
})

const tensors = (name) => [{ name, data_type: 'TYPE_FP32', dims: [1] }]
const CONFIG = { max_batch_size: 8, input: tensors('X'), output: tensors('Y') }
const mark = join(temporary, 'ran')
const CODE = `import { writeFileSync } from 'node:fs'
  writeFileSync(${JSON.stringify(mark)}, '')
  export const execute = ({ inputs }) => ({ Y: inputs.X })`

t.test('a load call brings code only with --allow-code-upload', async (t) => {
  const environment = { EXECUTION_ENV_PATH: { string_value: '/usr' } }
  const remote = { ...CONFIG, backend: 'remote', parameters: { addresses: { string_value: open.url } } }
  for (const [what, name, config, files] of [
    ['named', 'sent', { ...CONFIG, backend: 'javascript' }, { '1/model.mjs': CODE }],
    ['guessed from its file', 'sent', CONFIG, { '1/model.mjs': CODE }],
    [
      'under another name',
      'sent',
      { ...CONFIG, backend: 'python', default_model_filename: 'a.onnx' },
      { '1/a.onnx': '' },
    ],
    [
      'in one version',
      'sent',
      { ...CONFIG, version_policy: { all: {} } },
      { '1/model.onnx': addGraph(), '2/model.mjs': CODE },
    ],
    ['as an interpreter', 'raises', { ...CONFIG, backend: 'python', parameters: environment }],
    ['as an address', 'add', remote],
  ]) {
    t.match(await plain.load(name, config, files), /^501 .*--allow-code-upload/, what)
  }
  const parameters = {
    config: { string_param: JSON.stringify(CONFIG) },
    'file:1/model.mjs': { bytes_param: Buffer.from(CODE) },
  }
  t.match(
    await plain.grpc.call('RepositoryModelLoad', { model_name: 'sent', parameters }),
    /^UNIMPLEMENTED .*code-upload/,
  )
  t.notOk(existsSync(mark))
  t.same(
    readdirSync(temporary).filter((name) => name.startsWith('consort-model-')),
    [],
  )

  t.equal(await plain.load('graph', { backend: 'onnxruntime' }, { '1/model.onnx': addGraph(2) }), '200 ')
  t.equal(await plain.infer('graph', 1), 3)
  t.equal(await plain.load('raises', { ...CONFIG, backend: 'python', max_batch_size: 4 }), '200 ')
  t.equal(await open.load('sent', CONFIG, { '1/model.mjs': CODE }), '200 ')
  t.equal(await open.infer('sent', 7), 7)
})

t.test('no name and no file leaves the repository', async (t) => {
  const outside = join(temporary, 'outside')
  mkdirSync(join(outside, '1'), { recursive: true })
  writeFileSync(join(outside, '1/model.onnx'), addGraph())
  writeFileSync(join(outside, 'w.bin'), Float32Array.of(41))
  const up = `${'../'.repeat(12)}${outside.slice(1)}`
  const files = { '1/model.onnx': addGraph() }

  for (const name of [up, outside, '..\\x', 'a\0b'].map(encodeURIComponent)) {
    t.match(await open.post(`repository/models/${name}/load`), /^400 .*cannot be the name/, name)
    t.match(await open.load(name, {}, files), /^400 .*cannot be the name/, name)
  }
  for (const path of [`${up}/new`, `${outside}/new`, '1/../../new', '1\\..\\..\\new']) {
    t.match(await open.load('x', {}, { ...files, [path]: '' }), /^400 .*inside the model's folder/, path)
  }
  const step = [{ model_name: up, model_version: -1, input_map: { X: 'X' }, output_map: { Y: 'Y' } }]
  for (const config of [
    { backend: 'onnxruntime', default_model_filename: `${up}/1/model.onnx` },
    { ...CONFIG, output: [{ ...CONFIG.output[0], label_filename: `${up}/w.bin` }] },
    { ...CONFIG, platform: 'ensemble', ensemble_scheduling: { step } },
  ]) {
    t.match(await open.load('x', config, files), /^[45]00 /, JSON.stringify(config))
  }

  const reading = (location) => {
    const graph = new Graph()
    const operands = [graph.input('X', 'FP32', [1]), graph.externalConstant('FP32', [], location)]
    graph.output('Y', 'FP32', [1], graph.node('Add', operands))
    const own = { '1/model.onnx': graph.serialize(), '1/w.bin': new Uint8Array(4) }
    return plain.load('weights', { backend: 'onnxruntime' }, own)
  }
  t.match(await reading(`${up}/w.bin`), /^400 /, 'external weights above')
  t.match(await reading(`${outside}/w.bin`), /^400 /, 'external weights by a whole path')
  t.equal(await reading('w.bin'), '200 ')
  t.same(readdirSync(outside).sort(), ['1', 'w.bin'])
})
