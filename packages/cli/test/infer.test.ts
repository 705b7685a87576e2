// `consort infer`, as the real command.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { mock } from '../../client/test/support.ts'
import { counter, ENDLESS } from '../../runtime/test/counter.ts'
import { script } from '../../runtime/test/python-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, repository } from '../../runtime/test/support.ts'
import { echo } from '../../server/test/support.ts'
import { COMMAND, startServer } from './support.ts'

const models = {
  echo,
  counter: counter(t).model,
  add: onnx(addGraph()),
  twice: ensemble(pipe('add', 'add')),
  caller: javascript(`export async function execute({ inputs }, { infer }) {
    const first = await infer('twice', inputs)
    return (await infer(['ot', 'her'].join(''), { X: first.outputs.Y })).outputs
  }`),
  other: onnx(addGraph(10)),
}
const folder = repository(t, { ...models, broken: javascript('throw new Error("not today")') })
const here = `--model-repository=${folder}`
const { url } = await startServer(t, repository(t, models))

function start(where, ...args) {
  const child = spawn(process.execPath, [COMMAND, 'infer', where, ...args])
  t.teardown(() => child.kill('SIGKILL'))
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[status], err]) => ({ status, err }))
  return { child, ended }
}

async function infer(where, args, stdin = '') {
  const { child, ended } = start(where, ...args.split(' '))
  child.stdin.end(stdin)
  return { out: await text(child.stdout), ...(await ended) }
}

t.test('outputs are readable, or whole as JSON, and are saved', async (t) => {
  const args = 'echo -i BYTES=- -i INT64=9007199254740993 -i FP16=0.1,2'
  const [readable, json] = await Promise.all([
    infer(`--url=${url}`, args, 'a\x1b[2J\n'),
    infer(`--url=${url}`, `${args} --json --save ${folder}/.saved`, Buffer.of(255)),
  ])
  t.same(readable, {
    status: 0,
    err: '',
    out: 'INT64_OUT  INT64 [1]\n  9007199254740993\nFP16_OUT  FP16 [2]\n  0.1 2\nBYTES_OUT  BYTES [1]\n  a\\x1b[2J\n',
  })
  t.match(
    json.out,
    /"data":\[9007199254740993\].*"data":\[0.0999755859375,2\].*"data":\[\{"base64":"\/w=="\}\]\}\]\}\n$/,
  )
  t.same(readdirSync(`${folder}/.saved`), ['BYTES_OUT.npy', 'FP16_OUT.npy', 'INT64_OUT.npy'])
})

t.test('a repository loads what a script calls, and nothing else', async (t) => {
  const { status, out, err } = await infer(here, 'caller -i 1 --explain')
  t.equal(status, 0)
  t.match(
    out,
    /^Y {2}FP32 \[1,1\]\n {2}13\n\nstep .*\ncaller +cpu +1 .*\n {2}twice .*\n {4}1 add .*\n {4}2 add .*\n {2}other /,
  )
  t.match(err, /^warning: a script called 'other'[^\n]*\n$/)
})

t.test('a repository may use a Python-based backend', async (t) => {
  const { config, files } = script('return x * 3')
  const backends = repository(t, { triple: { files: { 'model.py': files['1/model.py'] } } })
  const folder = repository(t, { m: { config: config.replace('"python"', '"triple"'), files: { '1/unread': '' } } })
  const args = `m -i 2 --python ${PYTHON} --backend-directory ${backends}`
  t.match(await infer(`--model-repository=${folder}`, args), { status: 0, out: /\n {2}6\n$/ })
  const refused = await infer(`--url=${url}`, `m --backend-directory ${backends}`)
  t.match(refused, { status: 1, err: '--backend-directory needs --model-repository' })
})

t.test('a failure is said plainly', async (t) => {
  const results = await Promise.all([
    infer(here, 'broken --random'),
    infer(`--url=${url}`, 'add -i 1 --explain'),
    infer(`--url=${url}`, 'counter -i 5 -p failAt=1'),
    infer(`--url=${url}`, 'counter -i 5 -p holdAt=0 --timeout 0.2'),
    infer(here, 'twise --random'),
    infer(here, 'counter -i 5 -p failAt=1 --explain'),
  ])
  t.match(results, [
    { status: 1, out: /^$/, err: /^error: model 'broken' did not load: .*not today/m },
    { status: 1, out: /2\n$/, err: /^error: .*--debug-tensors\n$/ },
    { status: 1, out: /^Y FP32 \[1,1\] 0\n$/, err: /^error: .*failed at 1/ },
    { status: 1, err: /^error: gave up after 0.2 s/ },
    { status: 1, err: /did you mean 'twice'\?\n$/ },
    { status: 1, out: /^counter +cpu .* failed$/m, err: /^error: .*failed at 1/m },
  ])
})

t.test('a stream is printed as it comes, until Ctrl-C or a closed pipe', async (t) => {
  const each = async (where) => {
    const held = start(where, 'counter', '-i', '5', '-p', 'holdAt=1')
    await once(held.child.stdout, 'data')
    held.child.kill('SIGINT')
    t.same(await held.ended, { status: 130, err: '' })
    const endless = start(where, 'counter', '-i', String(ENDLESS))
    await once(endless.child.stdout, 'data')
    endless.child.stdout.destroy()
    t.same(await endless.ended, { status: 0, err: '' })
  }
  await Promise.all([here, `--url=${url}`].map(each))
})

t.test('a server with no extension gets plain JSON', async (t) => {
  const spec = { name: 'X', datatype: 'FP32', shape: [-1, 3] }
  const { server } = await mock(t, async (request, response) => {
    if (request.headers['x-key'] !== 'k, l') return response.writeHead(401).end()
    if (request.url === '/v2/models/m') return response.end(JSON.stringify({ name: 'm', inputs: [spec] }))
    if (request.url !== '/v2/models/m/infer') return response.writeHead(404).end()
    response.end(JSON.stringify({ model_name: 'm', outputs: JSON.parse(await text(request)).inputs }))
  })
  t.same(await infer(`--url=127.0.0.1:${server.address().port}`, 'm -i 1,3,2 --top-k 2 -H x-key:k -H X-Key:l'), {
    status: 0,
    err: '',
    out: 'X  top 2\n  3.000000  1\n  2.000000  2\n',
  })
})
