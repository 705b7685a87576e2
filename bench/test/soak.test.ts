import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import t from 'tap'
import { grownCounts, grownMemory, read } from '../soak/growth.ts'
import { PIPELINES } from '../soak/pipelines.ts'
import { Referee } from '../soak/referee.ts'
import { comeToRest } from '../soak/settle.ts'
import { soak } from '../soak/soak.ts'
import { amountOf } from '../soak/steps.ts'

const MIB = 2 ** 20
const row = (...data) => ({ datatype: 'INT32', shape: [1, data.length], data: Int32Array.from(data) })

/** A visit from 100 to 200 ms, with the answers that its steps give after so many `edits`. */
function visit(name, more = {}, edits = {}) {
  const pipeline = PIPELINES.find((pipeline) => pipeline.name === name)
  const inputs = [row(1, 2, 3, 4)]
  const answers = pipeline.expect(inputs, (step) => amountOf(step, edits[step] ?? 0))
  return { pipeline, inputs, answers, fromMs: 100, untilMs: 200, ending: 'whole', ...more }
}

/** Each fault is its kind, step, start and end. */
function judge(visit, ...faults) {
  const referee = new Referee([], 1000)
  for (const [kind, step, fromMs, untilMs] of faults) referee.begin(kind, step, fromMs).untilMs = untilMs
  return () => referee.judge(visit)
}

t.test('a short soak meets every kind of traffic and fault, and finds nothing', async (t) => {
  const readings = []
  const onReading = (reading) => readings.push(reading)
  const { problems, missing } = await soak({ seconds: 2, rounds: 2, seed: 1, rate: 500, onReading })
  t.same([problems, missing], [[], []])
  t.equal(readings.filter(({ heapBytes, processes }) => heapBytes > MIB && processes > 1).length, 2)
})

t.test('wrong answers are caught', async (t) => {
  t.doesNotThrow(judge(visit('chain')))
  t.throws(judge(visit('chain', { inputs: [row(1, 2, 3, 5)] })), /wrong answer: in response 0, Y has \d+ at 3/)

  const { answers } = visit('python_items')
  t.throws(judge(visit('python_items', { answers: answers.slice(0, 3) })), /3 responses, not 4/)
  t.throws(judge(visit('python_items', { answers: [...answers, answers[3]], ending: 'left' })), /5 responses/)
  t.throws(judge(visit('python_items', { answers: answers.slice(1), ending: 'left' })), /wrong answer/)
})

t.test('an answer comes from one version, which served while the request was under way', async (t) => {
  const [old, edited] = [0, 1].map((edits) => visit('python_items', {}, { onnx_batched: edits }))
  const reload = (fromMs, untilMs) => ['reload', 'onnx_batched', fromMs, untilMs]
  t.doesNotThrow(judge(old, reload(50, 150)))
  t.doesNotThrow(judge(edited, reload(50, 150)))
  t.throws(judge(old, reload(10, 90)), /wrong answer/)
  t.throws(judge(edited, reload(210, 290)), /wrong answer/)
  const answers = [...old.answers.slice(0, 2), ...edited.answers.slice(2)]
  t.throws(judge({ ...old, answers }, reload(50, 150)), /wrong answer/)
})

t.test('an error needs a fault of its own kind, step and time', async (t) => {
  const failed = (name, message, more = {}) => visit(name, { answers: [], ending: new Error(message), ...more })
  const died = failed('split', "the worker that ran model 'python_pair' died")
  const death = ['death', 'python_pair', 50, 150]
  t.doesNotThrow(judge(died, death))
  t.throws(judge(died, ['death', 'python_pair', 10, 90]), /no fault explains/)
  t.throws(judge(died, ['death', 'python_single', 50, 150]), /no fault explains/)
  t.throws(judge(died, ['reload', 'python_pair', 50, 150]), /no fault explains/)
  t.throws(judge(failed('split', "model 'python_pair' is not ready"), death), /no fault explains/)

  const lost = failed('sequence', "model 'python_total' needs a START", { lastSentMs: 150 })
  t.throws(judge(lost), /no fault explains/)
  t.throws(judge(lost, ['reload', 'python_total', 50, 150]), /no fault explains/)
  t.doesNotThrow(judge(lost, ['death', 'python_total', 50, 150]))
})

t.test('the death of the shared host fails one request at most, and ends no sequence', async (t) => {
  const failed = (name, message) => visit(name, { answers: [], ending: new Error(message), lastSentMs: 150 })
  const judgeAfterDeath = (visit) => judge(visit, ['death', 'onnx_first', 50, 150])
  const judgeDied = judgeAfterDeath(failed('chain', "the worker that ran model 'onnx_last' died"))
  t.doesNotThrow(judgeDied)
  t.throws(judgeDied, /no fault explains/)
  t.throws(judgeAfterDeath(failed('chain', "model 'onnx_first' has no live instance")), /no fault explains/)
  t.throws(judgeAfterDeath(failed('onnx_sequence', "model 'onnx_total' needs a START")), /no fault explains/)
})

t.test('a request without an end is given up, and what never happened is listed', async (t) => {
  const referee = new Referee(['this', 'that'], 10)
  let signal
  await referee.watch('a request', (given) => new Promise(() => (signal = given)))
  referee.count('this')
  t.same([referee.problems, signal.aborted, referee.missing], [['a request: no end within 10 ms'], true, ['that']])
})

t.test('a server is not at rest with live bytes, a version that stays, or a dead worker', async (t) => {
  const memory = { used_bytes: 0, arena_bytes: 0, arena_blocks: 0, requests: 0 }
  const calm = { memory, index: [{ state: 'READY' }], workers: { workers: [{ state: 'idle' }] } }
  let routes
  const server = createServer(({ url }, response) => response.end(JSON.stringify(routes[url.split('/').at(-1)])))
  t.teardown(() => server.close())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const rest = (planted) => {
    routes = { ...calm, ...planted }
    return comeToRest({ url: `http://127.0.0.1:${server.address().port}` }, 0)
  }
  await t.resolves(rest({}))
  await t.rejects(rest({ memory: { ...memory, arena_bytes: 64 } }), /"arena_bytes":64/)
  await t.rejects(rest({ index: [{ state: 'UNLOADING' }] }), /UNLOADING/)
  await t.rejects(rest({ workers: { workers: [{ state: 'dead' }] } }), /dead/)
  await t.rejects(rest({ workers: { workers: [{ state: 'idle', thread: 2 }] } }), /one too many/)
})

t.test('a process that leaks is caught', { skip: process.platform !== 'linux' && 'it needs /proc' }, async (t) => {
  const leaky = `process.stdin.on('data', () => {
      globalThis.kept = [Buffer.alloc(${64 * MIB}, 1), require('fs').openSync(process.execPath)]
      require('child_process').spawn('cat').on('spawn', () => console.log('leaked'))
    })
    console.log('started')`
  const child = spawn(process.execPath, ['-e', leaky])
  t.teardown(() => child.kill())
  await once(child.stdout, 'data')
  const early = read(child.pid, 10 * MIB)
  t.same([...grownCounts(early, early), ...grownMemory([early, early])], [])
  child.stdin.write('\n')
  await once(child.stdout, 'data')
  const late = read(child.pid, 15 * MIB)
  t.match(grownCounts(early, late), [/^threads grew/, /^descriptors grew/, 'processes grew from 1 to 2'])
  t.match(grownMemory([early, late]), [
    'the heap grew from 10.0 to 15.0 MiB',
    /^resident memory grew/,
    /^the children's/,
  ])

  const withChild = (mebibytes) => ({ ...early, childBytes: new Map([[7, mebibytes * MIB]]).set(8, 200 * MIB) })
  t.same(grownMemory([29, 30, 40].map(withChild)), ['process 7 grew from 30.0 to 40.0 MiB'])
})
