import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BACKENDS } from '@consort/backends'
import { draftJson, readConfig } from '@consort/config'
import { inspect } from '@consort/runtime'
import t from 'tap'
import { modelConfig, writeModel } from '../../../scripts/generate.ts'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { NEEDS_FRAMEWORKS, runWithFrameworks } from './frameworks-support.ts'
import { add, rows, WHEN_FULL, WIDE, wide } from './gpu-models.ts'
import { NEEDS_STAND_IN, onGpu, serveOnGpus } from './gpu-support.ts'
import { END, START } from './sequence-support.ts'
import { ensemble, pipe, repository, row, serve, tensor, values } from './support.ts'

const page = takeFrom('pytorch')
const saved = repository(t)
const reference = NEEDS_FRAMEWORKS.skip ? {} : await runWithFrameworks('pytorch-models.py', saved, page('python'))
const file = (name) => readFileSync(join(saved, name))

const PYTHON_RUNTIME = 'runtime: "model.py"'
const parameter = (key, value) => `parameters { key: "${key}" value { string_value: ${JSON.stringify(value)} } }`
const tensors = (list) => (typeof list === 'string' ? list.split(' ').map((name) => tensor(name)) : list)
/** A list of tensors may be their names, for FP32 [1]. */
const config = (inputs, outputs, spec = {}) =>
  modelConfig({ backend: 'pytorch', maxBatchSize: 8, inputs: tensors(inputs), outputs: tensors(outputs), ...spec })
const model = (name, inputs, outputs, spec = {}) => ({
  config: config(inputs, outputs, spec),
  files: { [name.endsWith('.pt2') ? '1/model.pt2' : '1/model.pt']: file(name) },
})
const module = (source, { outputs = 'Y', inputs = 'X', extra = '', files = {} } = {}) => ({
  config: config(inputs, outputs, { extra: `${PYTHON_RUNTIME} ${extra}` }),
  files: { '1/model.py': `import os, torch\nfrom torch import nn\n${source}`, ...files },
})
const returning = (expression) => `class Net(nn.Module):\n  def forward(self, x): return ${expression}`
const LINEAR = 'class Net(nn.Linear):\n  def __init__(self): super().__init__(1, 1)'
const serveTorch = (t, models, options = {}) => serve(t, models, { python: FRAMEWORKS_PYTHON, ...options })
const complaints = (log) => log.filter(({ level }) => level === 'warn' || level === 'error')

t.test("an ensemble under batched load gives PyTorch's own answers", NEEDS_FRAMEWORKS, async (t) => {
  const [pixels, features] = [[tensor('X', 'FP32', [16])], [tensor('Y', 'FP32', [4])]]
  const steps = [
    { model: 'net', inputs: { X: 'X' }, outputs: { Y: 'features' } },
    { model: 'scorer', inputs: { INPUT__0: 'features' }, outputs: { OUTPUT__0: 'Y' } },
  ]
  const net = model('net.pt', pixels, features, { extra: 'dynamic_batching {} instance_group { count: 2 }' })
  const { infer, statistics, runtime, log } = await serveTorch(t, {
    net: { ...net, config: net.config.replace('backend: "pytorch"', '') },
    scorer: { config: page('protobuf'), files: { '1/model.pt2': file('models/scorer/1/model.pt2') } },
    e: ensemble(steps, { inputs: pixels, outputs: [tensor('Y', 'FP32', [3])] }),
  })
  const errorOf = async (first, count) => {
    const of = (table) => table.slice(first, first + count).flat()
    const answer = values(await infer('e', { X: { shape: [count, 16], data: of(reference.rows) } }))
    return Math.max(...of(reference.scores).map((score, at) => Math.abs(score - answer[at])))
  }
  t.ok((await errorOf(0, 1)) < 1e-5, 'one row alone')
  const errors = await Promise.all(Array.from({ length: 200 }, (_, at) => errorOf(at % 45, 1 + (at % 3))))
  t.ok(Math.max(...errors) < 1e-5, 'many at once')
  for (const name of ['net', 'scorer']) t.ok(statistics(name).execution_count < 150, `${name} ran in batches`)
  t.match(runtime.model('net').config.json, { backend: 'pytorch', platform: 'pytorch_libtorch' })
  t.same(complaints(log), [])
})

t.test('types, strings, sequences and a compiled package', NEEDS_FRAMEWORKS, async (t) => {
  const mixed = (prefix) => [
    tensor(`${prefix}words`, 'BYTES', [1], { reshape: [] }),
    ...Object.entries({ half: 'FP16', brain: 'BF16', flags: 'BOOL', longs: 'INT64' }).map(([name, type]) =>
      tensor(prefix + name, type, [-1]),
    ),
  ]
  const sequenceBatching = {
    idleUs: 600_000_000,
    controls: [
      { kind: 'START', name: 'START__0', datatype: 'INT32' },
      { kind: 'CORRID', name: 'ID__3', datatype: 'INT32' },
    ],
    states: [{ inputName: 'BEFORE__2', outputName: 'AFTER__0', datatype: 'FP32', dims: [1], initial: { dims: [1] } }],
  }
  const compiled = model('compiled.pt2', 'KWARGS[scale] ARGS[0] ARGS[1][u]', 'RESULT[rest][0] RESULT[sum]')
  const { infer } = await serveTorch(t, {
    mixed: model('Mixed.pt', mixed('').reverse(), mixed('new_'), { maxBatchSize: 2, extra: WHEN_FULL }),
    digits: model('Digits.pt', 'X__1', 'Y__1', { sequenceBatching }),
    compiled: {
      config: compiled.config.replace('backend: "pytorch"', 'platform: "torch_aoti"'),
      files: { ...compiled.files, '1/model.pt': 'not this one' },
    },
    bad: model('Shapeless.pt', 'X', 'Y__3 Y__4'),
  })

  // FP16 and BF16 travel as their bits, and these are 1.5 and -2.
  const [half, brain] = [Uint16Array.of(0x3e00, 0xc000), Uint16Array.of(0x3fc0, 0xc000)].map((data) => ({
    shape: [1, 2],
    data,
  }))
  const send = (word, longs) => infer('mixed', { words: row(word), half, brain, flags: row(1, 0), longs })
  const [first, second] = await Promise.all([send('é', row(2n ** 60n, 5n)), send('', row(7n, 8n))])
  t.same(
    [first, second].map((answer) => Buffer.from(values(answer, 'new_words')[0]).toString()),
    ['é!', '!'],
  )
  t.same(values(first, 'new_half'), [0x4200, 0xc400])
  t.same(values(first, 'new_brain'), [0x4040, 0xc080])
  t.same(values(first, 'new_flags'), [0, 1])
  t.same([...values(first, 'new_longs'), ...values(second, 'new_longs')], [6n, 2n ** 60n + 1n, 9n, 8n])
  const none = { shape: [1, 0], data: new Uint16Array() }
  const empty = { half: none, brain: none, flags: row(), longs: row() }
  const [answer] = await Promise.all(['a', 'b'].map((word) => infer('mixed', { words: row(word), ...empty })))
  t.same(answer.outputs.new_brain.shape, [1, 0])

  const digit = (id, x, flags = {}) => infer('digits', { X__1: row(x) }, { sequence: { id, ...flags } })
  const answers = [digit(1, 1, START), digit(2, 7, START), digit(1, 2), digit(2, 8, END), digit(1, 3, END)]
  t.same(
    (await Promise.all(answers)).flatMap((answer) => values(answer, 'Y__1')),
    [1001, 2007, 1012, 2078, 1123],
  )

  const nested = await infer('compiled', { 'ARGS[0]': row(2), 'ARGS[1][u]': row(3), 'KWARGS[scale]': row(4) })
  t.same([values(nested, 'RESULT[sum]'), values(nested, 'RESULT[rest][0]')], [[32], [8]])
  const bad = (name) => infer('bad', { X: row(1) }, { outputs: [name] })
  await t.rejects(bad('Y__3'), /output 'Y__3' the shape \[]/)
  await t.rejects(bad('Y__4'), /output 'Y__4' is FP64, but its config says FP32/)
})

t.test('instances share the cores, and leave them when idle', NEEDS_FRAMEWORKS, async (t) => {
  const source = `import time
class Net(nn.Module):
  def forward(self, x):
    before = time.process_time()
    torch.ones(2**20).sin()
    after = time.process_time()
    facts = [torch.get_num_threads(), torch.get_num_interop_threads(), torch.is_inference_mode_enabled()]
    return torch.tensor([[*facts, torch.is_grad_enabled(), torch.backends.cudnn.enabled, before, after]])`
  const probe = (...extra) => module(source, { outputs: [tensor('Y', 'FP32', [7])], extra: extra.join(' ') })
  const given = { INTRA_OP_THREAD_COUNT: '1', NUM_INTEROP_THREADS: '3', INFERENCE_MODE: 'false', DISABLE_CUDNN: 'ON' }
  const { infer } = await serveTorch(t, {
    lone: probe(),
    pair: probe('instance_group { count: 2 }'),
    told: probe(...Object.entries(given).map(([key, value]) => parameter(key, value))),
  })
  const ask = async (name) => values(await infer(name, { X: row(0) }))
  t.same((await ask('pair')).slice(0, 5), [1, 1, 1, 0, 1])
  t.same((await ask('told')).slice(0, 5), [1, 3, 0, 0, 0])
  const busy = await ask('lone')
  t.same(busy.slice(0, 5), [2, 2, 1, 0, 1])
  await sleep(500)
  const idleSeconds = (await ask('lone'))[5] - busy[6]
  t.ok(idleSeconds < 0.04, `half a second of idleness took ${idleSeconds} s of CPU`)
})

t.test(
  'on a GPU that PyTorch cannot use',
  { ...NEEDS_FRAMEWORKS, ...(NEEDS_STAND_IN.skip && NEEDS_STAND_IN) },
  async (t) => {
    const twice = (extra = '') => module(returning('2 * x'), { ...WIDE, extra })
    const models = { a: add(1), auto: twice(), e: wide(pipe('a', 'auto', 'a')), asked: twice(onGpu()) }
    const options = { python: FRAMEWORKS_PYTHON, modelControlMode: 'explicit', loadModels: ['e'] }
    const { infer, log, runtime } = await serveOnGpus(t, models, options)
    t.same(values(await infer('e', { X: rows(0) })), [3, 5, 7, 9])
    t.match(complaints(log), [{ level: 'warn', message: /runs on the CPU, since PyTorch .* cannot use CUDA/ }])
    await t.rejects(runtime.control.load('asked'), /is to run on a GPU, but PyTorch .* cannot use CUDA.*KIND_CPU/)
  },
)

t.test('each rule and error of the adapter', NEEDS_FRAMEWORKS, async (t) => {
  const gives = (outputs, warnings = []) => ({ outputs, warnings })
  const refused = (loadError) => ({ loadError })
  const three = (inputs, outputs = 'Y', spec = {}) => model('Three.pt', inputs, outputs, spec)
  const withControl = (name) => ({ sequenceBatching: { controls: [{ kind: 'READY', name, datatype: 'FP32' }] } })
  const withState = (inputName, outputName) => ({
    sequenceBatching: { states: [{ inputName, outputName, datatype: 'FP32', dims: [1] }] },
  })
  const counts = 'batch_input { kind: BATCH_ELEMENT_COUNT target_name: "N" data_type: TYPE_FP32 source_input: "p" }'
  const text = (name) => tensor(name, 'BYTES', [1], { reshape: [] })
  const switches = ['DISABLE_OPTIMIZED_EXECUTION', 'ENABLE_JIT_EXECUTOR', 'ENABLE_JIT_PROFILING', 'ENABLE_TENSOR_FUSER']
  const flags = [...switches, 'ENABLE_CACHE_CLEANING'].map((name) => parameter(name, 'true')).join(' ')
  const numbered = 'INPUT__2 INPUT__0 INPUT__1'
  const eagerly = parameter('TORCH_COMPILE_OPTIONAL_PARAMETERS', '{"backend": "eager"}')
  const helpers = { '1/settings.py': 'A = 10', '1/near.py': 'B = 100' }

  // Each has a model, and what comes of it when its inputs get 1, 2 and 3 in the order of the config.
  const cases = {
    'a dict': [model('Keyed.pt', 'right left', 'Y'), gives({ Y: [1] })],
    'by name': [three('c a b', 'P Q'), gives({ P: [231], Q: [-1] })],
    'by number': [three('x__1 y__2 z__0', 'P__2 Q__0'), gives({ P__2: [2], Q__0: [312] })],
    'by order, if one name fits no other rule': [three('c b x__0', 'P__2 Q'), gives({ P__2: [123], Q: [-1] })],
    'a batch input comes last': [three('p q', 'Y', { extra: counts }), gives({ Y: [123] }), { N: 3 }],
    'a control among names': [three('c a', 'Y', withControl('R__1')), gives({ Y: [291] }), { R__1: 9 }],
    'the switches': [three('a b c', 'Y', { extra: flags }), gives({ Y: [123] })],
    KIND_MODEL: [three('a b c', 'Y', { extra: 'instance_group { kind: KIND_MODEL }' }), gives({ Y: [123] })],
    'warming up leaves no state': [model('Counter.pt', 'X', 'Y'), gives({ Y: [2] })],
    'a loop that zeros would never end': [model('Doubling.pt', 'X', 'Y'), gives({ Y: [16] })],
    'training mode': [model('training.pt', 'X', 'Y'), { warnings: [/training mode.*eval\(\)/] }],
    'too few inputs': [three('a b'), refused(/gives 2 input.*takes 3: declare one for each of 'a', 'b', 'c'/)],
    'a position twice': [three('x__0 y__0 z__1'), refused(/'x__0' and 'y__0' are both for 'a'/)],
    'a position too high': [three('x__1 y__2 z__3'), refused(/'z__3' would be at position 3.*from 0/)],
    'a scalar parameter': [model('Scaled.pt', 'X', 'Y'), refused(/'factor' of `forward` is float: wrap/)],
    'strings for a tensor': [three([text('a'), ...tensors('b c')]), refused(/'a' is TYPE_STRING.*is Tensor/)],
    'strings in a dict': [model('Keyed.pt', [text('left')], 'Y'), refused(/cannot hold the strings of 'left'/)],
    'a control with no number': [three('a b', 'Y', withControl('c')), refused(/'c' has no position.*NAME__INDEX/)],
    'state with no numbers': [three('a__0 b__1', 'Y', withState('S__2', 'T__1')), refused(/'Y' has no position/)],
    'a state dict alone': [model('state.pt', 'X', 'Y'), refused(/neither TorchScript.*runtime: "model.py"/)],
    'no such result': [three('a b c', 'Y__3'), { error: /'Y__3' is result 3.*gave only 3/ }],
    'a dict as output': [model('Shapeless.pt', 'X', 'Y__0'), { error: /is a dict: make `forward` return/ }],
    'a list of tensors': [model('Shapeless.pt', 'X', 'Y__1'), { error: /is a list/ }],
    'a nested tuple': [model('Shapeless.pt', 'X', 'Y__2'), { error: /is a tuple/ }],

    'compiled, by number': [model('compiled.pt2', numbered, 'OUTPUT__1'), gives({ OUTPUT__1: [2] })],
    'exported, by number': [model('exported.pt2', numbered, 'OUTPUT__0'), gives({ OUTPUT__0: [32] })],
    'exported, by structure': [
      model('exported.pt2', 'ARGS[1][u] KWARGS[scale] ARGS[0]', 'RESULT[rest][1] RESULT[sum]'),
      gives({ 'RESULT[rest][1]': [-3], 'RESULT[sum]': [13] }),
    ],
    'a lone result': [model('fixed.pt2', 'ARGS[0]', 'RESULT', { maxBatchSize: 1 }), gives({ RESULT: [1] })],
    'no such leaf': [model('compiled.pt2', numbered, 'Y'), refused(/no output 'Y'.*'RESULT\[sum]' or 'OUTPUT__0'/)],
    'a leaf left out': [model('compiled.pt2', 'ARGS[0] INPUT__1', 'OUTPUT__0'), refused(/also takes 'KWARGS\[scale]'/)],
    'strings in an archive': [model('compiled.pt2', [text('INPUT__0')], 'OUTPUT__0'), refused(/has only tensors/)],
    'a fixed batch': [model('fixed.pt2', 'ARGS[0]', 'RESULT'), refused(/exactly 1: export it with `dynamic_shapes`/)],
    'another type': [model('fixed.pt2', [tensor('ARGS[0]', 'INT32')], 'RESULT'), refused(/exported as torch.float32/)],
    'another shape': [model('fixed.pt2', [tensor('ARGS[0]', 'FP32', [2])], 'RESULT'), refused(/change its dims/)],

    'a state dict': [module(LINEAR, { files: { '1/model.pt': file('state.pt') } }), gives({ Y: [4] })],
    'a pickled object': [module(LINEAR, { files: { '1/model.pt': file('pickled.pt') } }), refused(/state_dict\(\)/)],
    'a list, in eval mode': [
      module(returning('[x + self.training, -x]'), { outputs: 'B__1 A__0' }),
      gives({ B__1: [1], A__0: [-1] }),
    ],
    'modules beside it': [
      module(`from settings import A\nfrom .near import B\n${returning('x + A + B')}`, { files: helpers }),
      gives({ Y: [111] }),
    ],
    'several classes': [
      module(`from torch.nn import ELU\nclass Block(nn.Linear): pass\n${returning('-x')}\nclass Other(nn.ReLU): pass`),
      gives({ Y: [-1] }, [/'Net' .* is served, and not 'Other'/]),
    ],
    'no class': [module('class TritonPythonModel: pass'), refused(/no subclass of torch.nn.Module.*backend: "python"/)],
    'too many inputs': [module(returning('x'), { inputs: 'A B' }), refused(/2 input.*`forward\(x\)`/)],
    'not compiled unasked': [module(returning('x * torch.compiler.is_compiling()')), gives({ Y: [0] })],
    'torch.compile': [module(returning('x * torch.compiler.is_compiling()'), { extra: eagerly }), gives({ Y: [1] })],
    'TorchScript in the Python runtime': [three('c b a', 'Y__2', { extra: PYTHON_RUNTIME }), gives({ Y__2: [123] })],
  }

  const folder = repository(t)
  const jobs = Object.values(cases).map(([{ config: text, files }, , more], at) => {
    const { draft, diagnostics } = readConfig({ model: `m${at}`, file: 'config.pbtxt', text }, BACKENDS)
    if (diagnostics.length > 0) throw new Error(diagnostics[0].message)
    const json = draftJson(draft, { modelFilename: Object.keys(files)[0].slice('1/'.length), placedGroups: [] })
    const kind = draft.instanceGroups[0].kind === 'MODEL' ? 'MODEL' : 'CPU'
    return {
      folder: join(writeModel(folder, draft.name, text, files), '1'),
      args: { model_config: JSON.stringify(json), model_instance_kind: kind, model_instance_device_id: '0' },
      inputs: { ...Object.fromEntries(json.input.map(({ name }, index) => [name, index + 1])), ...more },
    }
  })
  writeFileSync(join(folder, 'cases.json'), JSON.stringify(jobs))
  const outcomes = await runWithFrameworks('pytorch-cases.py', join(folder, 'cases.json'))
  Object.entries(cases).forEach(([name, [, expected]], at) => {
    if (expected.outputs && expected.warnings.length === 0) t.same(outcomes[at], expected, name)
    else t.match(outcomes[at], expected, name)
  })
})

t.test('what the config and the names of the files tell', async (t) => {
  const plain = (extra, inputs = 'X', files = { '1/model.pt': '' }) => ({
    config: config(inputs, 'Y', { extra }),
    files,
  })
  const unnamed = (...names) => ({
    config: config('X', 'Y').replace('backend: "pytorch"', ''),
    files: Object.fromEntries(names.map((name) => [`1/${name}`, ''])),
  })
  const compile = (value) => parameter('TORCH_COMPILE_OPTIONAL_PARAMETERS', value)
  const cases = {
    strings: [plain('', [tensor('X', 'BYTES')]), 'error', /only one axis.*reshape/],
    unsigned: [plain('', [tensor('X', 'UINT32')]), 'error', /TYPE_UINT32.*use TYPE_INT32/],
    flag: [plain(parameter('INFERENCE_MODE', 'maybe')), 'error', /must be true or false/],
    threads: [plain(parameter('INTRA_OP_THREAD_COUNT', 'all')), 'error', /must be a whole number/],
    keywords: [plain(`${PYTHON_RUNTIME} ${compile('{"model": 1}')}`), 'error', /JSON object/],
    uncompiled: [plain(compile('{}')), 'warning', /has no effect/],
    sharing: [plain(parameter('ENABLE_WEIGHT_SHARING', 'true')), 'warning', /has no effect/],
    no_runtime: [plain('', 'X', { '1/model.py': '' }), 'error', /add `runtime: "model.py"`/],
    no_tensors: [{ files: { '1/model.pt': '' } }, 'error', /must specify 'input' and 'output'/],
  }
  const guessed = {
    script: unnamed('model.py', 'model.pt'),
    traced: unnamed('model.pt'),
    archive: unnamed('model.pt2'),
  }
  const models = { ...guessed, ...Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model])) }
  const found = (await inspect({ modelRepository: repository(t, models) })).models
  for (const [name, [, severity, pattern]] of Object.entries(cases)) {
    const said = found.get(name).findings.filter((one) => one.severity === severity)
    t.match(said.map(({ message, fix }) => `${message}: ${fix}`).join('\n'), pattern, name)
  }
  t.same(
    Object.keys(guessed).map((name) => found.get(name).compiled.get(1).config.json.backend),
    ['python', 'pytorch', 'pytorch'],
  )
})
