import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { accumulatorGraph, generateRepository, stepGraph, writeModel } from '../generate.ts'
import { DATA_TYPES } from '../onnx/graph.ts'
import { runOnnx, runScript } from './support.ts'

const copy = (from, to, model = 'identity') => ({ model, inputs: { INPUT0: from }, outputs: { OUTPUT0: to } })

t.test("the step graphs compute the right thing in Python's ONNX Runtime", async (t) => {
  const jobs = DATA_TYPES.filter((datatype) => datatype !== 'BF16').flatMap((datatype) => {
    const row = (...values) => [values.map({ BYTES: String, BOOL: Boolean }[datatype] ?? Number)]
    const job = (name, inputs, expected) => ({
      title: `${datatype} ${name}`,
      model: stepGraph(name, datatype, [-1, 2]),
      inputs,
      expected,
    })
    const identity = job('identity', { INPUT0: row(0, 7) }, row(0, 7))
    if (datatype === 'BOOL') return [identity]
    const operands = { INPUT0: row(9, 50), INPUT1: row(2, 30) }
    return [identity, job('adder', operands, row(11, 80)), job('subtractor', operands, row(7, 20))]
  })
  for (const [index, { outputs }] of runOnnx(jobs).entries()) {
    t.strictSame(outputs, { OUTPUT0: jobs[index].expected }, jobs[index].title)
  }
})

t.test('the accumulator adds to its state, except in a row that starts', async (t) => {
  const jobs = DATA_TYPES.filter((datatype) => datatype !== 'BF16' && datatype !== 'BOOL').map((datatype) => {
    const rows = (convert, ...values) => values.map((value) => [[convert(value)], [convert(2 * value)]])
    const element = datatype === 'BYTES' ? String : Number
    return {
      datatype,
      model: accumulatorGraph(datatype, [2, 1], true, 'BYTES'),
      inputs: {
        INPUT0: rows(element, 1, 2),
        START: [[0], [1]],
        STATE_IN: rows(Number, 10, 20),
        CORRID: [['a'], ['b']],
      },
      expected: { OUTPUT0: rows(element, 11, 2), STATE_OUT: rows(Number, 11, 2), SEQUENCE_ID: [['a'], ['b']] },
    }
  })
  for (const [index, { outputs }] of runOnnx(jobs).entries())
    t.strictSame(outputs, jobs[index].expected, jobs[index].datatype)
})

t.test('bad options are refused before anything is written', async (t) => {
  const repository = join(t.testdir(), 'new')
  const cases = [
    [{ datatype: 'FP8' }, /data type must be one of .* not "FP8"/],
    [{ datatype: 'BOOL' }, /cannot add or subtract BOOL/],
    [{ datatype: 'BF16', layout: 'fan' }, /cannot add or subtract BF16/],
    [{ kind: 'running_total', datatype: 'BOOL' }, /cannot add or subtract BOOL/],
    [{ strategy: 'newest' }, /strategy must be one of direct, oldest/],
    [{ sequenceIds: 'uuid' }, /sequence ids must be one of/],
    [{ dims: [] }, /dims must be/],
    [{ dims: [4, 0] }, /dims must be/],
    [{ outputDims: [5] }, /\[16\] cannot be reshaped to \[5\]/],
    [{ dims: [-1], outputDims: [-1, 1] }, /fixed sizes/],
    [{ maxBatchSize: -1 }, /batch size must be an integer from 0/],
    [{ version: 0 }, /version must be an integer from 1/],
    [{ name: 'a/b' }, /the name may hold/],
    [{ suffix: '/b' }, /the suffix may hold/],
    [{ name: 'adder' }, /both an ensemble and one of its steps/],
    [{ steps: null }, /list of at least one/],
    [{ steps: [{ model: 'identity' }] }, /step 0 must be like/],
    [{ steps: [copy('a', 'b')], layout: 'fan' }, /not fanned out/],
    [{ steps: [copy('a', 'b', 'absent')] }, /step 0: "absent" is not in/],
    [{ steps: [copy('a', 'b', 'adder')] }, /adder reads INPUT0 and INPUT1/],
    [{ steps: [copy('a', 'c'), copy('b', 'c')] }, /"c" is written twice/],
    [{ steps: [copy('a', 'b'), copy('b', 'a')] }, /cycle/],
  ]
  for (const [options, message] of cases) t.throws(() => generateRepository(repository, options), message)
  t.notOk(existsSync(repository))
})

t.test('a different model of the same name is kept, unless forced', async (t) => {
  const repository = t.testdir()
  writeModel(repository, 'subtractor', undefined, { '1/model.py': 'mine' })
  t.throws(() => generateRepository(repository), /other models called subtractor:/)
  t.strictSame(readdirSync(repository), ['subtractor'])

  generateRepository(repository, { force: true })
  generateRepository(repository, { version: 2 })
  t.strictSame(readdirSync(join(repository, 'adder')), ['1', '2', 'config.pbtxt'], 'a new version is no clash')
  t.throws(() => generateRepository(repository, { datatype: 'INT32' }), /adder, subtractor, ensemble_add_sub:/)

  writeModel(repository, 'adder', undefined, { '1/model.onnx': 'retrained' })
  t.throws(() => generateRepository(repository), /other models called adder:/)
  t.equal(readFileSync(join(repository, 'adder/1/model.onnx'), 'utf8'), 'retrained')
})

t.test('the command writes what the function does, relative to where npm was run', async (t) => {
  const steps = [copy('a', 'b')]
  const folder = t.testdir({ 'steps.json': JSON.stringify(steps) })
  const flags =
    '--layout nested --steps steps.json --datatype INT8 --dims -1,4 --max-batch-size 0 --version 3 --suffix _x'
  const npm = { npm_lifecycle_event: 'generate', INIT_CWD: folder }
  const result = await runScript('scripts/generate.ts', ['out', ...flags.split(' ')], npm)
  t.match(result, { status: 0, output: /^Wrote identity_x, ensemble_add_sub_x_inner, ensemble_add_sub_x to/ })

  const options = {
    layout: 'nested',
    steps,
    datatype: 'INT8',
    dims: [-1, 4],
    maxBatchSize: 0,
    version: 3,
    suffix: '_x',
  }
  const files = () => readdirSync(join(folder, 'out'), { recursive: true })
  const before = files()
  generateRepository(join(folder, 'out'), options)
  t.strictSame(files(), before, 'nothing clashed and nothing was added')
})

t.test('the command writes a sequence ensemble', async (t) => {
  const folder = t.testdir()
  const flags = '--kind running_total --strategy oldest --sequence-ids string'
  const result = await runScript('scripts/generate.ts', [folder, ...flags.split(' ')])
  t.match(result, { status: 0, output: /^Wrote identity, accumulator, ensemble_running_total to/ })
  t.match(readFileSync(join(folder, 'accumulator/config.pbtxt'), 'utf8'), /oldest {.*CORRID data_type: TYPE_STRING/s)
})

t.test('the command explains bad input without a stack trace', async (t) => {
  const folder = t.testdir({ 'steps.json': '[' })
  const cases = [
    [['--dims', '4,x'], /--dims.*"x" is not an integer/],
    [['--steps', join(folder, 'steps.json')], /--steps.*JSON/],
    [['--version', '0'], /^error: the version must be/],
  ]
  for (const [flags, output] of cases) {
    const result = await runScript('scripts/generate.ts', [folder, ...flags])
    t.match(result, { status: 1, output })
    t.notMatch(result.output, /\n\s+at /)
  }
})
