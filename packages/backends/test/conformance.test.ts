// The worker protocol, as both of its host ends must keep it. One model is written in each language, and the real
// coordinator's end drives it with no pool or scheduler.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { NO_OPTIONS } from '@consort/protocol'
import { Budget, DeadlockWatch, isFailure } from '@consort/scheduler'
import { ARRAY_TYPES, bytesOf, DATA_TYPES, encodeStrings, releaseAll } from '@consort/tensor'
import { ArenaFile, hostModule, hostProgram, WorkerProcess } from '@consort/workers'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { recordingLog, repository, until } from '../../runtime/test/support.ts'
import { FakeClock } from '../../scheduler/test/support.ts'
import { PYTHON_SCRIPT } from '../dist/python/script.js'

/** Each gives its inputs back under the same names. The parameter `do` asks for more. */
const SCRIPTS = {
  'model.mjs': `
    import { once } from 'node:events'
    async function* stream({ inputs, signal }) {
      for (let sent = 0; sent < 5 && !signal.aborted; sent++) yield inputs
    }
    export async function execute(request, { config, infer, log }) {
      if (config.decoupled) return stream(request)
      const { inputs, id, parameters, sequence, signal } = request
      if (parameters.do === 'fail') throw Object.assign(new Error('as asked'), { code: 'NOT_FOUND' })
      if (parameters.do === 'exit') process.exit(5)
      if (parameters.do === 'tell') log.warn(JSON.stringify([id, String(parameters.big), String(sequence.id), sequence.start]))
      if (parameters.do === 'wait') await once(signal, 'abort')
      if (parameters.do === 'call') return (await infer('other', inputs, { id: 'inner', version: 3 })).outputs
      return inputs
    }
    export const finalize = () => console.log('finalized')`,
  'model.py': `
import json, os, time
import triton_python_backend_utils as pb

class TritonPythonModel:
    def initialize(self, args):
        self.is_decoupled = json.loads(args["model_config"])["decoupled"]

    def execute(self, requests):
        if not self.is_decoupled:
            return [self.answer(request, json.loads(request.parameters())) for request in requests]
        sender = requests[0].get_response_sender()
        for _ in range(5):
            sender.send(pb.InferenceResponse(requests[0].inputs()))
        sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def answer(self, request, parameters):
        do = parameters.get("do")
        if do == "fail": return pb.InferenceResponse(error=pb.TritonError("as asked", pb.TritonError.NOT_FOUND))
        if do == "exit": os._exit(5)
        if do == "tell": pb.Logger.log_warn(json.dumps([request.request_id(), str(parameters["big"]), str(request.correlation_id()), request.flags() == 1]))
        while do == "wait" and not request.is_cancelled(): time.sleep(0.002)
        if do == "call": return pb.InferenceRequest("inner", inputs=request.inputs(), model_name="other", model_version=3).exec()
        return pb.InferenceResponse(request.inputs())

    def finalize(self):
        print("finalized")
`,
}

const HOSTS = {
  Node: (folder) => ({
    program: hostProgram({}),
    module: hostModule('javascript'),
    source: { path: join(folder, '1/model.mjs'), name: 'm' },
  }),
  Python: (folder) => ({
    program: { command: PYTHON, args: ['-u', PYTHON_SCRIPT], env: process.env, isNodeHost: false, logFields: {} },
    module: '',
    source: {
      path: join(folder, '1/model.py'),
      args: { model_repository: folder, model_name: 'm', model_version: '1', model_instance_name: 'm_0' },
    },
  }),
}

const PORTS = DATA_TYPES.map((datatype) => ({ name: datatype, datatype, dims: [-1, -1] }))
const [FP32, ALL] = [DATA_TYPES.indexOf('FP32'), [...PORTS.keys()]]

function sample(datatype, rows) {
  const numbers = Array.from({ length: rows * 3 }, (_, at) => (datatype === 'BOOL' ? at % 2 : at % 100))
  const bytes = () => bytesOf(ARRAY_TYPES[datatype].from(numbers, /INT64/.test(datatype) ? BigInt : Number))
  return {
    datatype,
    shape: [rows, 3],
    bytes: Buffer.from(datatype === 'BYTES' ? encodeStrings(numbers.map((n) => '\0é'.repeat(n))) : bytes()),
  }
}

const floats = (rows = 1) => Object.assign([], { [FP32]: sample('FP32', rows) })

async function start(t, host, { decoupled = false, budgetBytes = 5 * 2 ** 30, infer } = {}) {
  const folder = repository(t)
  mkdirSync(join(folder, '1'))
  for (const [name, code] of Object.entries(SCRIPTS)) writeFileSync(join(folder, '1', name), code)
  const { program, module, source } = host(folder)
  const [file, clock, log] = [new ArenaFile(budgetBytes), new FakeClock(), recordingLog()]
  const { arena } = file
  const budget = new Budget(budgetBytes, arena, new DeadlockWatch(clock))
  const exit = {}
  const process = new WorkerProcess(program, { file, budget, clock, log, infer }, (cause) => (exit.cause = cause))
  t.teardown(async () => {
    await process.kill('the test has ended')
    if (arena.countBlocks() > 0) throw new Error('a block was left in the arena')
    file.close()
  })
  const link = process.addWorker([])
  const config = { name: 'm', maxBatchSize: 0, inputs: PORTS, outputs: PORTS, decoupled, json: { decoupled } }
  await link.request('open', { model: 1, module, source })
  await link.request('start', { model: 1, spec: config, concurrency: 1 })

  const take = (outcome) => {
    if (!outcome || isFailure(outcome)) return outcome
    const tensors = outcome.map(({ datatype, shape, block }) => ({
      datatype,
      shape,
      bytes: Buffer.from(block.bytes()),
    }))
    releaseAll(outcome)
    return tensors.filter(Boolean)
  }
  /** Adds a job with a call for each of `requests`. Nothing is sent before `link.flush()`. */
  const add = (...requests) => {
    const calls = requests.map(({ inputs = floats(), outputs = ALL, ...options }) => ({
      inputs: inputs.map(({ bytes, ...tensor }) => ({ ...tensor, block: arena.write([bytes]) })),
      outputs,
      options: { ...NO_OPTIONS, ...options },
    }))
    const job = { items: [], release: () => calls.splice(0).forEach(({ inputs }) => releaseAll(inputs)) }
    const outlet = { send: (item) => job.items.push(take(item)), close: () => job.items.push('end') }
    const open = (_call, producer) => ((job.producer = producer), outlet)
    const work = { calls, onward: [], windowOf: () => ({ items: 2, bytes: 2 ** 20 }), open, call() {} }
    job.result = new Promise((resolve) => {
      job.handle = link.add(
        work,
        [{ id: 1, config, runsCode: true, isLenient: false, gpus: [] }],
        ({ steps, outcomes }) => {
          job.release()
          resolve(steps.length === 0 ? 'recalled' : outcomes.map(take))
        },
      )
    })
    return job
  }
  const run = (...requests) => ((job) => (link.flush(), job.result))(add(...requests))
  const logged = (level) => log.lines.filter((line) => line.level === level).map(({ message }) => message)
  return { arena, link, add, run, exit, logged }
}

for (const [language, host] of Object.entries(HOSTS)) {
  const ECHO = [sample('FP32', 1)]

  await t.test(`${language}: jobs`, async (t) => {
    const { arena, link, add, run, logged } = await start(t, host)
    // Only the pages past 4 GiB are free, so that every offset needs its high word.
    arena.memory.owners.fill(0xffff, 0, 2 ** 18)
    for (const rows of [2, 0, 3000]) {
      const inputs = DATA_TYPES.map((datatype) => sample(datatype, rows))
      t.strictSame(await run({ inputs }), [inputs], `every data type, in ${rows} rows`)
    }
    const inputs = DATA_TYPES.map((datatype) => sample(datatype, 1))
    t.strictSame(await run({ inputs, outputs: [FP32] }), [ECHO], 'only the outputs that are asked for')
    t.match(await run({}, { parameters: { do: 'fail' } }, {}), [ECHO, { code: 'NOT_FOUND', message: /as asked/ }, ECHO])

    const sequence = { id: 2n ** 64n - 1n, start: true, end: false }
    await run({ id: 'é', parameters: { do: 'tell', big: 2n ** 62n + 1n }, sequence })
    t.same(logged('warn').map(JSON.parse), [['é', '4611686018427387905', '18446744073709551615', true]])

    const order = []
    const jobs = [1, 2, 3].map((rows) => add({ inputs: floats(rows) }).result.then(() => order.push(rows)))
    link.flush()
    await Promise.all(jobs)
    t.same(order, [1, 2, 3])
  })

  await t.test(`${language}: recall and cancellation`, async (t) => {
    const { link, add } = await start(t, host)
    const [running, recalled, last] = ['wait', 'exit', 'nothing'].map((action) => add({ parameters: { do: action } }))
    link.flush()
    await until(() => running.handle.started === 1)
    t.same([recalled.handle.recall(false), running.handle.recall(false)], [0, 1])
    running.handle.cancel(0)
    t.same(await Promise.all([running, recalled, last].map(({ result }) => result)), [[ECHO], 'recalled', [ECHO]])
  })

  await t.test(`${language}: streams`, async (t) => {
    const { link, add } = await start(t, host, { decoupled: true })
    const [paced, cancelled] = [add({}), add({})]
    link.flush()
    for (const count of [2, 3, 4, 5]) {
      await until(() => paced.items.length >= count)
      // A round trip, after which anything that was sent beyond the window would have arrived.
      await link.request('ready', {})
      t.equal(paced.items.length, count)
      paced.producer.credit()
    }
    t.same(await paced.result, [undefined])
    t.same(paced.items, [ECHO, ECHO, ECHO, ECHO, ECHO, 'end'])
    await until(() => cancelled.items.length === 2)
    cancelled.producer.cancel()
    await cancelled.result
    t.match(cancelled.items, { length: 3 }, 'a cancelled stream ends with no further item')
  })

  await t.test(`${language}: a script's calls`, async (t) => {
    const asked = []
    const infer = (_execution, { model, version, options, inputs }, answer) => {
      asked.push([model, version, options.id, inputs.map(({ name }) => name)])
      answer({ version, outputs: inputs, final: true, flagsOnly: false })
      return { cancel() {} }
    }
    const { arena, run } = await start(t, host, { infer })
    t.same(await run({ parameters: { do: 'call' } }), [ECHO])
    t.same(asked, [['other', 3, 'inner', ['FP32']]])
    t.equal(arena.liveBytes, 0, 'the answer has been read')
  })

  await t.test(`${language}: no room, and the end of its life`, async (t) => {
    const { link, run, logged } = await start(t, host, { budgetBytes: 2 ** 20 })
    t.match(await run({ inputs: floats(50_000) }), [{ code: 'UNAVAILABLE', message: /--memory-budget/ }])
    t.same(await run({}), [ECHO])
    await t.rejects(link.request('dance', {}), /there is no operation 'dance'/)
    await link.request('close', { model: 1 })
    await until(() => logged('info').includes('finalized'))

    const dying = await start(t, host)
    const jobs = ['nothing', 'exit', 'nothing'].map((action) => dying.add({ parameters: { do: action } }))
    dying.link.flush()
    await until(() => dying.exit.cause)
    t.match(dying.exit.cause, /exited with code 5/)
    t.same(await jobs[0].result, [ECHO], 'a result is sent before the next job starts')
    t.same(
      jobs.slice(1).map(({ handle }) => handle.started),
      [1, 0],
    )
    for (const job of jobs) job.release()
  })
}
