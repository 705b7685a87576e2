// Temporary repositories, a runtime that is checked for leaks when its test ends, and models that tests control.
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { toInferRequest, toInferResult } from '@consort/protocol'
import { Runtime } from '@consort/runtime'
import { ensembleConfig, modelConfig, writeModel } from '../../../scripts/generate.ts'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { PYTHON } from '../../../scripts/python.ts'

export const tensor = (name, datatype = 'FP32', dims = [1], more = {}) => ({ name, datatype, dims, ...more })
export const row = (...data) => ({ shape: [1, data.length], data })
export const values = ({ outputs }, name = 'Y') => [...outputs[name].data]

/** Unless a test says otherwise, a model takes X and gives Y, FP32 [1], in batches of up to 8. */
const PLAIN = { maxBatchSize: 8, inputs: [tensor('X')], outputs: [tensor('Y')] }

export function javascript(source, spec = {}, file = 'model.mjs') {
  return { config: modelConfig({ ...PLAIN, backend: 'javascript', ...spec }), files: { [`1/${file}`]: source } }
}

export function python(source, spec = {}) {
  return { config: modelConfig({ ...PLAIN, backend: 'python', ...spec }), files: { '1/model.py': source } }
}

export function onnx(bytes, spec = {}) {
  return { config: modelConfig({ ...PLAIN, ...spec }), files: { '1/model.onnx': bytes } }
}

export function ensemble(steps, spec = {}) {
  return { config: ensembleConfig({ ...PLAIN, steps, ...spec }) }
}

export const step = (model, from, to, more = {}) => ({ model, inputs: { X: from }, outputs: { Y: to }, ...more })

/** Steps that pass X through `models` in turn to Y. */
export function pipe(...models) {
  const name = (at) => (at === 0 ? 'X' : at === models.length ? 'Y' : `t${at}`)
  return models.map((model, at) => step(model, name(at), name(at + 1)))
}

/** Y = X + amount. */
export function addGraph(amount = 1, shape = [-1, 1]) {
  const graph = new Graph()
  const sum = graph.node('Add', [graph.input('X', 'FP32', shape), graph.constant('FP32', [], [amount])])
  graph.output('Y', 'FP32', shape, sum)
  return graph.serialize()
}

/** Y = X, after as many turns of a loop as the largest X: a model that is as slow as its input says. */
export function loopGraph() {
  const graph = new Graph()
  const x = graph.input('X', 'FP32', [-1, 1])
  const body = graph.subgraph()
  body.input('turn', 'INT64', [])
  body.output('again', 'BOOL', [], body.input('go', 'BOOL', []))
  body.output('after', 'FP32', [-1, 1], body.node('Abs', [body.input('before', 'FP32', [-1, 1])]))
  const turns = graph.node('Cast', [graph.node('ReduceMax', [x], { keepdims: 0 })], { to: 7 })
  graph.output('Y', 'FP32', [-1, 1], graph.node('Loop', [turns, graph.constant('BOOL', [], [1]), x], { body }))
  return graph.serialize()
}

/** `models` maps each name to `{ config, files }`. */
export function repository(t, models = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'consort-test-'))
  t.teardown(() => rmSync(folder, { recursive: true, force: true }))
  for (const [name, { config, files }] of Object.entries(models)) writeModel(folder, name, config, files)
  return folder
}

export async function until(condition, what = String(condition)) {
  await nextTurn()
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(2)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`)
  }
}

export function recordingLog() {
  const lines = []
  const at = (level) => (fields, message) => lines.push({ level, ...fields, message })
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
}

/** Under `npm run test:gpu`, ONNX models run on the first GPU. */
const GPUS = process.env.CONSORT_TEST_GPU ? { gpus: [0], hasCudaProvider: true } : { gpus: [], hasCudaProvider: false }

/** `models` is a folder, or what `repository` takes. The machine has two cores and no GPU unless `machine` differs. */
export async function serve(t, models, { machine, ...options } = {}) {
  const log = recordingLog()
  const modelRepository = typeof models === 'string' ? models : repository(t, models)
  const hardware = { cores: 2, ...GPUS, ...machine }
  const runtime = await Runtime.open({ modelRepository, log, python: PYTHON, ...options }, hardware)
  t.teardown(async () => {
    try {
      await until(() => runtime.memoryStatus().requests === 0, 'every request to end')
      await until(() => runtime.memoryStatus().used_bytes + runtime.memoryStatus().arena_blocks === 0, 'no live byte')
      const isEmpty = ({ used_bytes, blocks }) => used_bytes + blocks === 0
      await until(() => runtime.memoryStatus().gpus.every(isEmpty), 'no live byte on a GPU')
    } finally {
      await runtime.close(0)
    }
  })

  /** The promise has a `cancel`, and rejects with the failure. */
  const infer = (name, inputs, options = {}) => {
    const model = runtime.model(name, options.version)
    const typeOf = (input) => model.config.inputs.find((spec) => spec.name === input)?.datatype
    const request = toInferRequest(inputs, options, typeOf)
    let running
    const answer = new Promise((resolve, reject) => {
      running = model.infer(request, {
        onResponse: (response) => (resolve(toInferResult(response)), response.release()),
        onFailure: (failure) => reject(Object.assign(new Error(), failure)),
      })
    })
    // Tests often start requests well before they look at how they ended.
    answer.catch(() => {})
    return Object.assign(answer, { cancel: () => running.cancel() })
  }
  const statistics = (name, version?) => runtime.statistics(name, version)[0]
  return { runtime, infer, statistics, log: log.lines, modelRepository }
}

/**
 * Lets a test and its JavaScript models tell each other things. `source` gives a model `tell(message)`, and `hear`, an
 * emitter of what the test sends to all of them.
 */
export function backchannel(t, onMessage) {
  const path = join(repository(t), 'socket')
  const sockets = []
  const server = createServer((socket) => {
    sockets.push(socket)
    createInterface(socket.unref())
      .on('line', (line) => onMessage(JSON.parse(line)))
      .on('error', () => {})
  })
  server.listen(path).unref()
  t.teardown(() => void server.close())
  const source = `
    import { connect } from 'node:net'
    import { createInterface } from 'node:readline'
    const socket = connect(${JSON.stringify(path)})
    const hear = createInterface(socket)
    const tell = (message) => socket.write(JSON.stringify(message) + '\\n')
    await new Promise((resolve) => socket.once('connect', resolve))`
  return { source, send: (line) => sockets.forEach((socket) => socket.write(`${line}\n`)) }
}

/**
 * The source of a model that gives X back as Y, and holds each execution until the test lets it go. `running` has the
 * first value of each request that is inside the model now, and `batches` those of every execution so far.
 */
export function gate(t) {
  const held = []
  let isOpen = false
  const channel = backchannel(t, (execution) => {
    control.batches.push(execution.firsts)
    control.mostAtOnce = Math.max(control.mostAtOnce, held.push(execution))
    if (isOpen) control.release()
  })
  const control = {
    batches: [],
    mostAtOnce: 0,
    get running() {
      return held.flatMap(({ firsts }) => firsts)
    },
    holds: (count) => until(() => control.running.length === count, `${count} requests inside the model`),
    /** Lets go the execution that has `value`, or the oldest. */
    release(value?) {
      const at = value === undefined ? 0 : held.findIndex(({ firsts }) => firsts.includes(value))
      channel.send(held.splice(at, 1)[0].id)
    },
    open() {
      isOpen = true
      while (held.length > 0) control.release()
    },
    source: `${channel.source}
      export async function executeBatch(requests) {
        const id = crypto.randomUUID()
        await new Promise((resolve) => {
          hear.on('line', function release(line) {
            if (line === id) resolve(hear.off('line', release))
          })
          tell({ id, firsts: requests.map(({ inputs }) => inputs.X.data[0]) })
        })
        return requests.map(({ inputs }) => ({ Y: inputs.X }))
      }`,
  }
  return control
}
