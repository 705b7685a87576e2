// Repositories and request bodies as people save them, through the real command.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { text as readAll } from 'node:stream/consumers'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, repository, tensor } from '../../runtime/test/support.ts'
import { FREE_PORTS, launch, startServer } from './support.ts'

const utf16 = (text) => Buffer.from(text, 'utf16le')
const SAVED = {
  'utf8.bom': (text) => Buffer.from(`\uFEFF${text}`),
  'utf16.le': (text) => utf16(`\uFEFF${text}`),
  'utf16.be': (text) => utf16(`\uFEFF${text}`).swap16(),
  crlf: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  'no.final.newline': (text) => Buffer.from(text.trimEnd()),
}
const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 12345\n`
const CONFIG = `# Größe
max_batch_size: 0
input { name: "X" data_type: TYPE_FP32 dims: 3 }
output { name: "Y" data_type: TYPE_FP32 dims: 3 label_filename: "labels.txt" }
`
const classifier = (save, labels = save('cat\n\ncafé 猫\n')) => ({
  files: { 'config.pbtxt': save(CONFIG), 'labels.txt': labels, '1/model.onnx': addGraph(0, [3]) },
})
const BODY = `{"id": "é",
"inputs": [{"name": "X", "datatype": "FP32", "shape": [3], "data": [3, 2, 1]}],
"outputs": [{"name": "Y", "parameters": {"classification": 3}}]}
`
const withFiles = (model, files) => ({ ...model, files: { ...model.files, ...files } })
const parameter = (key) => `parameters { key: "${key}" value { string_value: "1" } }`
/** One more part of a graph: a weight `w`, FP32, whose external data has the location `w.bin`. */
const WEIGHT = '\x3a\x1c\x2a\x1a\x10\x01\x42\x01w\x6a\x11\x0a\x08location\x12\x05w.bin\x70\x01'
const EXTERNAL = Buffer.concat([addGraph(), Buffer.from(WEIGHT)])
const ECHO = 'export const execute = ({ inputs }) => ({ Y: inputs.X })'

/** Each with the level and the message that it gets. */
const FAULTY = {
  pointer: [onnx(POINTER), 'error', /1\/model.onnx is a Git LFS pointer.*git lfs pull/],
  pointer_script: [javascript(POINTER), 'error', /model.mjs is a Git LFS pointer/],
  pointer_labels: [classifier(Buffer.from, POINTER), 'error', /pbtxt:4:\d+: .*labels.txt is a Git LFS pointer/],
  pointer_weights: [withFiles(onnx(EXTERNAL), { '1/w.bin': POINTER }), 'error', /1\/w.bin is a Git LFS pointer/],
  pointer_spare: [withFiles(onnx(addGraph()), { '1/hf/a.safetensors': POINTER }), 'warn', /a.safetensors is a Git LFS/],
  latin_labels: [classifier(Buffer.from, Buffer.from('a\ncafé', 'latin1')), 'error', /line 2, column 4; save it as/],
  unmarked: [classifier(utf16), 'error', /pbtxt:\d+:\d+: .*must be plain UTF-8/],
  openvino: [
    { files: { '1/model.xml': '' } },
    'error',
    /model.xml, but backend 'openvino'.*ONNX.*Python model.*on Triton/,
  ],
  dali: [{ files: { '1/model.dali': '' } }, 'error', /backend 'dali' is not available/],
  custom: [onnx(addGraph(), { backend: 'identity' }), 'error', /backend 'identity' is not available. Export/],
  short_backend: [onnx(addGraph(), { backend: 'onnx' }), 'error', /did you mean 'onnxruntime'/],
  notepad: [{ files: { 'config.pbtxt.txt': CONFIG, '1/model.onnx': addGraph() } }, 'warn', /name it config.pbtxt/],
  own_name: [{ files: { '1/resnet.onnx': addGraph() } }, 'error', /if resnet.onnx is the model, rename it/],
  tensor: [onnx(addGraph(), { inputs: [tensor('x')] }), 'error', /pbtxt:\d+:\d+: .*did you mean 'X'/],
  step: [ensemble(pipe('claen')), 'error', /pbtxt:\d+:\d+: .*did you mean 'clean'/],
  parameter: [
    onnx(addGraph(), { extra: parameter('intra_op_threads_count') + parameter('enable_mem_arena') }),
    'warn',
    /pbtxt:\d+:\d+: .*no effect on an ONNX model; did you mean 'intra_op_thread_count'/,
  ],
  graph: [javascript(ECHO, { extra: 'optimization { graph { level: 1 } }' }), 'warn', /no effect on a javascript/],
}

const folder = repository(t, {
  clean: classifier(Buffer.from),
  ...Object.fromEntries(Object.entries(SAVED).map(([name, save]) => [name, classifier(save)])),
  ...Object.fromEntries(Object.entries(FAULTY).map(([name, [model]]) => [name, model])),
  '..2026_01_01/linked': classifier(Buffer.from),
})
const STRAYS = ['.git', '.ipynb_checkpoints', '__pycache__', 'lost+found']
for (const place of ['', 'clean', 'clean/1']) {
  for (const stray of STRAYS) mkdirSync(join(folder, place, stray, '1'), { recursive: true })
  writeFileSync(join(folder, place, 'README.md'), '')
}
// As Kubernetes mounts a volume.
symlinkSync('..2026_01_01', join(folder, '..data'))
symlinkSync('..data/linked', join(folder, 'linked'))
const server = await startServer(t, folder, ['--exit-on-error=false'])

/** Unlike fetch, this adds no Content-Type. */
const post = (path, body, headers = {}) =>
  new Promise((resolve, reject) => {
    const answered = async (response) => resolve(JSON.parse(await readAll(response)))
    request(`${server.url}/v2/${path}`, { method: 'POST', headers }, answered).on('error', reject).end(body)
  })

t.test('configs and labels give the same model however they were saved', async (t) => {
  const config = await server.get('/v2/models/clean/config')
  for (const name of ['clean', 'linked', ...Object.keys(SAVED)]) {
    const { input, output } = await server.get(`/v2/models/${name}/config`)
    t.same([input, output], [config.input, config.output], name)
    const { outputs } = await post(`models/${name}/infer`, BODY)
    t.same(outputs[0].data, ['3.000000:0:cat', '2.000000:1', '1.000000:2:café 猫'], name)
  }
})

t.test('each faulty model gets one message, and nothing else gets any', async (t) => {
  const complaints = server.log().filter(({ level }) => level !== 'info')
  t.same(complaints.map(({ model }) => model).sort(), Object.keys(FAULTY).sort())
  for (const [name, [, level, msg]] of Object.entries(FAULTY)) {
    t.match(
      complaints.find(({ model }) => model === name),
      { level, msg },
      name,
    )
  }
})

t.test('JSON bodies', async (t) => {
  for (const [route, body] of [
    ['models/clean/infer', BODY],
    ['models/clean/generate', '{"X":\n[1, 2, 3]}\n'],
  ]) {
    const expected = await post(route, body)
    t.equal(expected.error, undefined)
    for (const [name, save] of Object.entries(SAVED)) {
      if (!name.startsWith('utf16')) t.same(await post(route, save(body)), expected, name)
    }
    for (const type of ['text/plain', 'application/x-www-form-urlencoded', 'application/json; charset=utf-16']) {
      t.same(await post(route, body, { 'Content-Type': type }), expected, type)
    }
    for (const [wrong, says] of [
      ['{"a": [1,\r\n ]}', /line 2, column 2: .*remove the comma/],
      ['{"a": 1,}', /column 9: .*remove the comma/],
      ["{'a': 1}", /column 2: .*double quotes, not single/],
      ['{“a”: 1}', /column 2: .*curly quotes/],
      ['{"a": 1 // one\n}', /column 9: .*no comments/],
      ['{"a": True}', /column 7: .*json.dumps/],
      ['{"a": None}', /column 7: .*json.dumps/],
      ['{"a":\u00a01}', /column 6: .*non-breaking/],
      [Buffer.from('{"é": 1}', 'latin1'), /not valid UTF-8.* at line 1, column 3/],
      [SAVED['utf16.le']('{}'), /not valid UTF-8 at line 1, column 1/],
      [utf16('{"a": 1}'), /failed to parse the JSON at line 1, column 2/],
    ]) {
      t.match(await post(route, wrong), { error: says })
    }
  }
})

t.test("a model's own folder is not a repository", async (t) => {
  for (const model of ['clean', 'notepad']) {
    const { status, lines } = launch(t, ['--model-repository', join(folder, model), ...FREE_PORTS])
    t.equal(await status, 1)
    t.match(lines.join('\n'), /is one model's folder; the repository is the folder above it/)
  }
})
