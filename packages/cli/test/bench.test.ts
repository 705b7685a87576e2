import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { Client } from '@consort/client'
import t from 'tap'
import {
  addGraph,
  ensemble,
  javascript,
  onnx,
  pipe,
  repository,
  step,
  tensor,
  until,
} from '../../runtime/test/support.ts'
import { differenceOf } from '../dist/bench/answers.js'
import { measure } from '../dist/bench/measure.js'
import { readPipeline } from '../dist/bench/pipeline.js'
import { formatReport } from '../dist/bench/print.js'
import { Progress } from '../dist/bench/progress.js'
import { sequential } from '../dist/bench/sequential.js'
import { paintFor } from '../dist/terminal.js'
import { COMMAND, startServer } from './support.ts'

const CACHED = { extra: 'response_cache { enable: true }' }
const plusOne = (spec = {}) => onnx(addGraph(), spec)
const unbatched = (dims) => ({
  maxBatchSize: 0,
  inputs: [tensor('X', 'FP32', dims)],
  outputs: [tensor('Y', 'FP32', dims)],
})
const reshaped = (name) => [tensor(name, 'FP32', [1, 1], { reshape: [1] })]

/** One worker for all scripted steps: the parameter `act` says what it does. */
const ACTOR = `
  let calls = 0
  export async function execute({ inputs, parameters: { act } }) {
    if (act === 'sleep') await new Promise((resolve) => setTimeout(resolve, 20))
    if (act === 'throw') throw new Error('on purpose')
    if (act === 'fail' && ++calls > 2) throw new Error('out of luck')
    return { Y: act === 'vary' ? { shape: [1, 1], data: [Math.random() * 1e3] } : inputs.X }
  }`
const THREE_ITEMS = 'export function* execute({ inputs }) { for (const _ of [1, 2, 3]) yield { Y: inputs.X } }'

const folder = repository(t, {
  add: plusOne(),
  small: plusOne({ maxBatchSize: 2 }),
  flat: onnx(addGraph(1, [1]), unbatched([1])),
  kept: plusOne(CACHED),
  till: plusOne({ sequenceBatching: {} }),
  actor: javascript(ACTOR),
  three: javascript(THREE_ITEMS, { decoupled: true }),
  lengths: onnx(addGraph(1, [-1, -1]), { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }),
  acts: ensemble(pipe('add', 'actor')),
  nests: ensemble(pipe('add', 'acts', 'add')),
  forks: ensemble([step('add', 'X', 'Y'), step('actor', 'X', 'Z')], { outputs: [tensor('Y'), tensor('Z')] }),
  // Backwards, with a step that leads nowhere, an output that is not read, and a model that does not batch.
  tangled: ensemble(
    [step('forks', 'b', 'Y'), step('actor', 'a', 'unread'), step('flat', 'a', 'b'), step('add', 'X', 'a')],
    {
      maxBatchSize: 1,
      inputs: reshaped('X'),
      outputs: reshaped('Y'),
    },
  ),
  short: {
    config:
      'ensemble { step { model_name: "add" input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" } } }',
  },
  splits: ensemble(pipe('small')),
  loops: ensemble([step('add', 'X', 'Y', { forEach: ['X'] })], unbatched([-1, 1])),
  chooses: ensemble([step('add', 'X', 'Y', { when: 'F', otherwise: { Y: 'X' } })], {
    inputs: [tensor('X'), tensor('F', 'BOOL')],
  }),
  streams: ensemble(pipe('three', 'add')),
  stateful: ensemble(pipe('add', 'till'), { maxBatchSize: 1 }),
  cached: ensemble(pipe('add', 'kept'), CACHED),
})
const { url } = await startServer(t, folder, ['--cache-config=local,size=1MiB'])
const client = new Client(url)
t.teardown(() => client.close())

const floats = (...shape) => ({
  datatype: 'FP32',
  shape,
  data: new Float32Array(shape.reduce((a, b) => a * b)).fill(1),
})
const kinds = ({ notes }) => notes.map(({ kind }) => kind)
const noteOf = ({ notes }, kind) => notes.find((note) => note.kind === kind)?.message

async function run(name, { inputs = { X: floats(1, 1) }, act = '', through = client, ...schedule } = {}) {
  const model = await readPipeline(client, name)
  const subject = { client: through, model, variants: [inputs], options: { parameters: { act } }, isOwnServer: false }
  return measure(
    subject,
    { concurrency: [2], seconds: 0.02, warmUp: 0, ...schedule },
    new Progress({}),
    new AbortController().signal,
  )
}

/** The client, with some methods replaced. */
const clientWith = (own) => new Proxy(client, { get: (_, name) => own[name] ?? client[name].bind(client) })

function command(t, ...args) {
  const child = spawn(process.execPath, [COMMAND, 'bench', ...args])
  const text = { stdout: '', stderr: '' }
  for (const name in text) child[name].on('data', (piece) => (text[name] += piece))
  t.teardown(() => child.kill('SIGKILL'))
  return Object.assign(
    once(child, 'close').then(([status]) => ({ status, ...text })),
    { child },
  )
}

/** An orphan that has ended stays listed in a container with no init. */
function isAlive(pid) {
  try {
    process.kill(Number(pid), 0)
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

t.test('sequential calls run just the steps that the ensemble runs, and carry shapes as it does', async (t) => {
  const called = []
  const infer = (name, inputs, options) => (
    called.push(`${name} [${inputs.X.shape}]`),
    client.infer(name, inputs, options)
  )
  const outputs = await sequential({ infer }, await readPipeline(client, 'tangled'))({ X: floats(1, 1, 1) })
  t.strictSame(called, ['add [1,1]', 'flat [1]', 'add [1,1]'])
  t.strictSame(outputs, { Y: { datatype: 'FP32', shape: [1, 1, 1], data: Float32Array.of(4) } })
  t.equal((await run('tangled', { inputs: { X: floats(1, 1, 1) } })).same_answer, true)
  for (const name of ['forks', 'short']) t.equal((await run(name)).same_answer, true, name)
})

t.test('the step that sleeps is the slowest, and each use of a model is counted apart', async (t) => {
  const report = await run('nests', { act: 'sleep', concurrency: [1, 8], seconds: 0.2 })
  t.strictSame(
    report.levels.map(({ concurrency }) => concurrency),
    [1, 8],
  )
  const { direct, sequential, ratio, steps, slowest } = report.levels[1]
  t.equal(ratio, direct.per_second / sequential.per_second)
  t.strictSame(
    steps.map(({ step, model, calls }) => [step, model, calls]),
    [
      ['1', 'add'],
      ['2', 'acts'],
      ['2.1', 'add'],
      ['2.2', 'actor'],
      ['3', 'add'],
    ].map((row) => [...row, direct.requests]),
  )
  t.match(slowest, { step: '2.2', model: 'actor', hint: /\w/ })
  t.ok(steps[3].compute_ms > 15 && direct.p50_ms > 15 && direct.p99_ms >= direct.p50_ms)
  t.ok(Math.abs(steps[0].share + steps[2].share + steps[3].share + steps[4].share - 1) < 1e-9)
  t.notOk(kinds(report).includes('other_traffic'))
})

t.test('what sequential calls cannot match is measured alone, with the reason', async (t) => {
  const cases = [
    [
      'splits',
      { X: floats(3, 1) },
      /step 1 \('small'\) of 'splits' gets 3 rows, which the server splits into batches of 2/,
    ],
    ['loops', { X: floats(3, 1) }, /has 'for_each'/],
    ['chooses', { X: floats(1, 1), F: { datatype: 'BOOL', shape: [1, 1], data: [true] } }, /has a condition/],
    ['streams', { X: floats(1, 1) }, /step 1 \('three'\) of 'streams' streams/],
    ['stateful', { X: floats(1, 1) }, /step 2 \('till'\) of 'stateful' is stateful/],
  ]
  for (const [name, inputs, reason] of cases) {
    const report = await run(name, { inputs })
    const [{ direct, sequential, ratio }] = report.levels
    t.match(noteOf(report, 'no_comparison'), reason)
    t.strictSame([sequential, ratio, direct.failed, noteOf(report, 'other_traffic')], [null, null, 0, undefined], name)
    t.equal(report.unit, name === 'streams' ? 'items' : 'requests')
    t.equal(Math.round(direct.per_second * direct.seconds), direct.requests * (name === 'streams' ? 3 : 1))
  }
  t.equal((await run('splits', { inputs: { X: floats(2, 1) } })).same_answer, true, 'rows that fit are compared')
})

t.test('a plain model is measured alone, and its failures are counted and shown', async (t) => {
  const report = await run('actor', { act: 'fail' })
  const [{ direct, sequential, steps }] = report.levels
  t.strictSame([report.ensemble, sequential, steps.length, direct.failed], [false, null, 1, direct.requests - 1])
  t.match(formatReport(report, paintFor({})), /failed \(model, 2 at once\): .*out of luck/)
  await t.rejects(run('actor', { act: 'fail' }), /the first request to 'actor' failed: .*out of luck/)
})

t.test('another answer leaves no comparison, unless the ensemble itself varies', async (t) => {
  const infer = (name, inputs, options) => client.infer(name === 'actor' ? 'add' : name, inputs, options)
  const wrong = await run('acts', { through: clientWith({ infer }) })
  t.strictSame([wrong.same_answer, wrong.levels[0].ratio], [false, null])
  t.match(noteOf(wrong, 'no_comparison'), /Y has 3 at 0, not 2/)
  const varying = await run('acts', { act: 'vary' })
  t.ok(varying.same_answer === null && kinds(varying).includes('varying_answers') && varying.levels[0].ratio > 0)

  const one = (datatype, value) => ({ Y: { datatype, shape: [1], data: [value] } })
  t.equal(differenceOf(one('FP32', NaN), one('FP32', NaN)), undefined)
  t.ok(differenceOf(one('FP32', 1), one('FP32', Infinity)))
  t.ok(differenceOf(one('INT64', 2n ** 60n + 1n), one('INT64', 2n ** 60n)))
})

t.test('it says what spoils the figures', async (t) => {
  const cached = await run('cached')
  t.match(noteOf(cached, 'cache'), /answered for 'cached'/)
  t.strictSame([cached.levels[0].ratio, cached.levels[0].slowest], [null, null])

  const infer = async (...call) => (await client.infer('add', { X: floats(1, 1) }), client.infer(...call))
  t.match(noteOf(await run('short', { through: clientWith({ infer }) }), 'other_traffic'), /called 'add'/)

  const idle = async () => ({ outputs: { Y: floats(1, 1) } })
  t.ok(
    kinds(await run('add', { through: clientWith({ infer: idle }) })).includes('client_bound'),
    'a client that never waits',
  )

  const blind = await run('short', {
    through: clientWith({ status: () => Promise.reject(new Error('no such route')) }),
  })
  t.match(noteOf(blind, 'no_steps'), /no such route/)
  t.ok(blind.levels[0].ratio > 0 && blind.levels[0].steps.length === 0)
})

t.test('the mean batch counts the rows of a request that fails or is cancelled', async (t) => {
  const infer = async (name, inputs) => {
    await t.rejects(client.infer('actor', inputs, { parameters: { act: 'throw' } }))
    return client.infer(name, inputs)
  }
  const { levels } = await run('actor', { through: clientWith({ infer }), concurrency: [1] })
  t.equal(levels[0].steps[0].mean_batch, 1)
})

t.test('made-up inputs vary', async (t) => {
  const { status, stdout } = await command(
    t,
    'lengths',
    '--url',
    url,
    '--concurrency=1',
    '--seconds=0.05',
    '--warm-up=0',
  )
  t.equal(status, 0)
  t.match(stdout, /X FP32 \[1,16\]\n64 requests took turns/)
})

t.test('progress is drawn on a terminal only', async (t) => {
  process.env.TERM = 'xterm'
  const drawnOn = (isTTY) => {
    let text = ''
    const progress = new Progress({ isTTY, write: (piece) => (text += piece) })
    progress.begin('first', 1, 2)
    progress.begin('second', 1, 2)
    progress.clear()
    return text
  }
  t.match(drawnOn(true), /█+░+ +\d+% +second/)
  t.equal(drawnOn(false), '')
})

t.test('Ctrl-C prints the turns that are over', async (t) => {
  const served = async () => (await client.statistics('acts'))[0].inference_count
  const before = await served()
  const many = Array.from({ length: 200 }, (_, index) => index + 1).join()
  const running = command(
    t,
    'acts',
    '--url',
    url,
    '--concurrency',
    many,
    '--seconds=0.05',
    '--warm-up=0',
    '--parameter=act=sleep',
  )
  await until(async () => (await served()) > before + 12)
  running.child.kill('SIGINT')
  const { status, stdout, stderr } = await running
  t.strictSame([status, stderr], [130, ''])
  t.match(
    stdout,
    /gave the same answer[^]* 1 +ensemble [^]* sequential [^]*Slowest: step 2 \('actor'\)[^]*Stopped early: interrupted/,
  )
})

t.test('with a repository, it runs a server that never outlives it', async (t) => {
  const marks = repository(t)
  const marker = `import { writeFileSync } from 'node:fs'
    export function execute({ inputs, parameters }) {
      writeFileSync(${JSON.stringify(marks)} + '/' + parameters.mark + '.' + process.pid, '', { flag: 'a' })
      return { Y: inputs.X }
    }`
  const own = repository(t, {
    marker: javascript(marker),
    marks: ensemble(pipe('marker')),
    broken: { config: '?' },
    mentions: javascript(`export const execute = ({ inputs }) => ({ Y: inputs.X }) // 'broken'`),
  })
  const pidOf = (mark) =>
    readdirSync(marks)
      .find((name) => name.startsWith(mark))
      ?.split('.')[1]
  const start = (...args) => command(t, '--model-repository', own, '--concurrency=2', '--warm-up=0', ...args)

  const killed = start('marks', '--parameter=mark=killed', '--seconds=60')
  const [done, broken, mentions] = await Promise.all([
    start('marks', '--parameter=mark=done', '--seconds=0.05', '--json', '--', '--merge-steps', 'false'),
    start('broken'),
    start('mentions', '--seconds=0.05'),
    until(() => pidOf('killed')).then(() => killed.child.kill('SIGKILL')),
  ])
  t.strictSame([done.status, done.stderr], [0, ''])
  t.match(JSON.parse(done.stdout), { complete: true, same_answer: true, levels: [{ slowest: { model: 'marker' } }] })
  t.notOk(isAlive(pidOf('done')))
  t.match(broken, { status: 1, stderr: /config\.pbtxt:1:\d+: error[^]*^error: .*'broken'/m })
  t.match(mentions, { status: 0, stdout: /^mentions, version 1/, stderr: /config\.pbtxt:1:\d+: error/ })
  await until(() => !isAlive(pidOf('killed')))
})
