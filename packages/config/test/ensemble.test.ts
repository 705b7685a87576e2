import { loadOrder } from '@consort/config'
import t from 'tap'
import { compile, draftOf, expectDiagnostics, signature, step, tensor } from './helpers.ts'

const unary = (i = {}, o = {}, rest = {}) => signature({ i }, { o }, rest)
const MODELS = {
  f: unary(),
  'f:0': unary(),
  'f:2': unary({ datatype: 'INT32' }),
  join: signature({ a: {}, b: {} }, { o: {} }),
  fork: signature({ i: {} }, { o: {}, p: {} }),
  maybe: signature({ i: {}, extra: { optional: true } }, { o: {} }),
  small: unary({}, {}, { maxBatchSize: 2 }),
  ints: unary({ datatype: 'INT32' }),
  wide: unary({ dims: [5] }),
  any: unary({ dims: [-1] }, { dims: [-1] }),
  bare: unary({}, {}, { maxBatchSize: 0 }),
  rows: unary({ dims: [-1, 4] }, { dims: [-1, 4] }, { maxBatchSize: 0 }),
  tall: unary({ dims: [3, -1] }),
  flat: unary({ dims: [-1, 2] }),
  stream: unary({}, {}, { decoupled: true }),
  smallStream: unary({}, {}, { decoupled: true, maxBatchSize: 2 }),
  broken: 'failed',
}

const HEAD = `platform: "ensemble" max_batch_size: 4 ${tensor('input', 'x')} ${tensor('output', 'y')}`
/** In both forms, step N is on line N + 1. */
const long = (steps, head = HEAD) => `${head} ensemble_scheduling {\n${steps.join('\n')} }`
const short = (steps, head = '') => `${head} ensemble {\n${steps.join('\n')} }`
const f = (from, to, model = 'f', rest = '') => step(model, `i=${from}`, `o=${to}`, rest)
const ONE = [f('x', 'y')]
const at = (step, tensor, says) => ({ line: step + 1, step, tensor, says })
const warning = (...place) => ({ ...at(...place), severity: 'warning' })
const top = (says, tensor?) => ({ line: 1, tensor, says })

t.test('load rules', async (t) => {
  for (const [text, ...expected] of [
    [HEAD, top('ensemble scheduling must be set')],
    [long(ONE, HEAD.replace('platform: "ensemble"', '')), top('ensemble scheduling cannot be set')],
    [short(ONE, 'platform: "onnxruntime_onnx"'), top('ensemble scheduling cannot be set')],
    [long(ONE, `${HEAD} backend: "python"`), top('and empty backend type')],
    [long(ONE, HEAD.replace('platform', 'backend')), top('and empty backend type')],
    [long(ONE, `${HEAD} instance_group {}`), top("'instance_group' should not be specified for ensemble")],
    [long(ONE, `${HEAD} optimization {}`), top("'optimization' should not be specified for ensemble")],
    [long(ONE, `${HEAD} model_warmup {}`), top("'model_warmup' can not be specified for ensemble")],
    [long(ONE, `${HEAD} dynamic_batching {}`), top("cannot be set beside 'dynamic_batching'")],
    [long(ONE).replace('ensemble_scheduling', 'ensemble_schedule'), top("unknown field 'ensemble_schedule'")],
    [long([]), top("must specify 'step'")],
    [long([f('x', 'y', '')]), at(1, undefined, "must specify 'model_name'")],
    [long([step('f', '', 'o=y')]), at(1, undefined, "must specify 'input_map'")],
    [long([step('f', 'i=x', '')]), at(1, undefined, "must specify 'output_map'")],
    [long([f('', 'y')]), at(1, undefined, "a 'key' and a 'value'")],
    [long([f('x', 'y', 'f', 'model_version: -2')]), at(1, undefined, "'model_version' -2")],
    [long([f('x', 'y', 'f', 'model_version: "1"')]), at(1, undefined, 'Expected integer, got: "1"')],
    [long([step('f', 'i=x', 'o=y o=z')]), at(1, undefined, "key 'o' is already in 'output_map' on line 2")],
    [long([f('x', 'y'), f('x', 'y')]), at(2, 'y', 'can appear in an output map only once')],
    [long([step('fork', 'i=x', 'o=y p=y')]), at(1, 'y', 'can appear in an output map only once')],
    [long([f('x', 'y'), f('y', 'x')]), at(2, 'x', 'it is an input of the ensemble')],
    [long(ONE, `${HEAD} ${tensor('input', 'z')}`), top('is not used', 'z')],
    [long(ONE, `${HEAD} ${tensor('output', 'z')}`), top('is not used', 'z')],
    [
      long([f('x', 'tpyo'), f('typo', 'a'), f('a', 'y')]),
      at(2, 'typo', "is not connected to any ensemble input or step output, so ensemble output 'y' is not written"),
    ],
    [
      long([f('b', 'y'), step('join', 'a=x b=b', 'o=a'), f('a', 'b')]),
      at(2, 'b', "(step 2 needs step 3 needs step 2), so ensemble output 'y' is not written"),
    ],
    [short([f('a', 'a')]), at(1, 'a', 'in a cycle (step 1 needs step 1)')],
    [long([f('x', 'y', 'nope')]), at(1, undefined, 'contains models that are not available or ambiguous')],
    [long([f('x', 'y', 'broken')]), at(1, undefined, 'which is not valid and which has no loaded version')],
    [long([f('x', 'y', 'f', 'model_version: 3')]), at(1, undefined, 'whose required version 3 is not loaded')],
    [long([f('x', 'y', 'any', 'model_version: 0')]), at(1, undefined, 'whose required version 0 is not loaded')],
    [long([f('x', 'y', 'f', 'model_version: 2')]), at(1, 'x', 'inconsistent data type')],
    [long([f('x', 'y', 'smallStream')]), at(1, undefined, 'which only allows maximum batch size 2')],
    [long([step('f', 'j=x', 'o=y')]), at(1, 'x', "non-existing input 'j'; the model has 'i'")],
    [long([step('f', 'i=x', 'q=y')]), at(1, 'y', "non-existing output 'q'")],
    [long([step('join', 'a=x', 'o=y')]), at(1, 'b', 'is not mapped to any ensemble tensors')],
    [
      long([f('x', 'a'), f('a', 'y', 'ints')]),
      at(2, 'a', "output 'o' of step 1 (model 'f') is TYPE_FP32, but input 'i' of step 2 (model 'ints') is TYPE_INT32"),
    ],
    [
      long([f('x', 'a'), f('a', 'b', 'any'), f('a', 'c', 'wide'), step('join', 'a=b b=c', 'o=y')]),
      at(3, 'a', 'inconsistent shape'),
    ],
    [long(ONE, HEAD.replace(/\[4\] +}$/, '[5] }')), at(1, 'y', 'the ensemble output is [-1,5]')],
    [long(ONE, HEAD.replace('}', 'reshape { shape: [2, 2] } }')), at(1, 'x', 'the ensemble input is [-1,2,2]')],
    [short([f('x', 'a'), f('x', 'b', 'wide')]), at(2, 'x', 'the input inferred from its other readers is [-1,4]')],
    [
      long([
        f('x', 'a', 'stream'),
        f('x', 'b', 'stream'),
        step('join', 'a=a b=b', 'o=c'),
        step('join', 'a=b b=c', 'o=y'),
      ]),
      at(3, 'b', "receives inputs originated from different decoupled models: tensor 'a' is streamed by step 1"),
    ],
    [
      short([f('x', 'a', 'stream'), f('x', 'b', 'stream')]),
      at(2, 'b', "the ensemble's response receives inputs originated from different decoupled models"),
    ],
    [
      short([f('x', 'a', 'nope'), f('a', 'b'), f('b', 'c', 'ints'), f('c', 'y', 'wide')]),
      at(1, undefined, 'not available'),
      at(3, 'b', 'inconsistent data type'),
      at(4, 'c', 'inconsistent shape'),
    ],
    [
      `ensemble { max_inflight_requests: -1\n${f('x', 'y')}\n${f('x', 'y')} }`,
      top('max_inflight_requests'),
      at(2, 'y', 'only once'),
    ],
  ]) {
    const { config, plan, diagnostics } = compile(text, MODELS)
    expectDiagnostics(t, expected.at(-1).says, diagnostics, expected)
    if (config || plan) t.fail(`loaded despite: ${expected.at(-1).says}`)
  }
})

t.test('what loads, and which steps run', async (t) => {
  for (const [name, text, numbers, ...expected] of [
    ['steps in any order', long([f('b', 'y'), f('x', 'a'), f('a', 'b')]), [2, 3, 1]],
    ['an optional input left out', long([f('x', 'y', 'maybe')]), [1]],
    ['a step with a smaller batch', long([f('x', 'y', 'small')]), [1]],
    ['a step output left out', long([f('x', 'y', 'fork')]), [1]],
    ['mixed batching', long([f('x', 'a', 'bare'), f('a', 'b'), f('b', 'y', 'rows')]), [1, 2, 3]],
    ['a reshaped input', long(ONE, HEAD.replace('[4]', '[2, 2] reshape { shape: 4 }')), [1]],
    ['a reshaped output', long(ONE, HEAD.replace(/\[4\] +}$/, '[2, 2] reshape { shape: 4 } }')), [1]],
    ['an output that a step reads', long([f('x', 'y'), f('y', 'z')], `${HEAD} ${tensor('output', 'z')}`), [1, 2]],
    ['an unread tensor', long([step('fork', 'i=x', 'o=y p=z')]), [1], warning(1, 'z', 'is unused in ensemble')],
    [
      'a branch that leads nowhere, with an input of its own',
      long([f('z', 'a'), f('a', 'b'), f('x', 'y')], `${HEAD} ${tensor('input', 'z')}`),
      [3],
      warning(1, undefined, 'never runs'),
      warning(2, 'b', 'pruned with its step'),
    ],
    [
      'a step that is connected to nothing',
      long([f('x', 'y'), f('a', 'b')]),
      [1],
      warning(2, 'a', 'is not connected'),
      warning(2, 'b', 'is unused in ensemble'),
    ],
    ['a cycle that nothing needs', long([f('x', 'y'), f('a', 'a')]), [1], warning(2, undefined, 'never runs')],
  ]) {
    const { plan, diagnostics } = compile(text, MODELS)
    expectDiagnostics(t, name, diagnostics, expected)
    t.strictSame(
      plan.steps.map(({ number }) => number),
      numbers,
    )
  }
})

t.test('a plan', async (t) => {
  const steps = [step('join', 'a=s b=s', 'o=y'), f('a', 's', 'stream'), f('x', 'a', 'f', 'model_version: 0')]
  const { config, plan } = compile(long([...steps, 'max_inflight_requests: 3']), MODELS)
  const port = (name, slot) => ({ name, slot })
  const slot = { merge: -1, scope: 0, batches: true, dims: [4] }
  const whole = { scope: 0, forEach: false }
  t.strictSame(plan, {
    slots: [
      { ...slot, name: 'x', writer: -1, readers: [0], stream: 0 },
      { ...slot, name: 'a', writer: 0, readers: [1], stream: 0 },
      { ...slot, name: 's', writer: 1, readers: [2, 2], stream: 1 },
      { ...slot, name: 'y', writer: 2, readers: [], stream: 1 },
    ],
    steps: [
      {
        ...whole,
        stream: 0,
        number: 3,
        modelName: 'f',
        modelVersion: 0,
        inputs: [port('i', 0)],
        outputs: [port('o', 1)],
      },
      {
        ...whole,
        stream: 0,
        number: 2,
        modelName: 'stream',
        modelVersion: -1,
        inputs: [port('i', 1)],
        outputs: [port('o', 2)],
      },
      {
        ...whole,
        stream: 1,
        number: 1,
        modelName: 'join',
        modelVersion: -1,
        inputs: [port('a', 2), port('b', 2)],
        outputs: [port('o', 3)],
      },
    ],
    merges: [],
    scopes: [{ parent: -1, flag: -1, value: true }],
    inputSlots: [0],
    outputSlots: [3],
    maxInflightRequests: 3,
    mergeSteps: undefined,
  })
  t.equal(config.decoupled, true)
  t.equal(compile(long(ONE, `${HEAD} model_transaction_policy { decoupled: true }`), MODELS).config.decoupled, false)

  const echo = compile(long(ONE, `${HEAD} ${tensor('output', 'x')}`), MODELS).plan
  t.strictSame([echo.inputSlots, echo.outputSlots], [[0], [1, 0]], 'an output named like an input is that input')
})

const ANY = 2 ** 31 - 1

t.test('the short form infers what it does not declare', async (t) => {
  const show = ({ name, dims, optional }) => `${name}${optional ? '?' : ''}[${dims}]`
  for (const [text, expected] of [
    [short([f('x', 'a'), f('a', 'y', 'small')]), `${ANY}: x[4] -> y[4]`],
    [short([f('x', 'a'), f('a', 'y', 'rows')]), '0: x[-1,4] -> y[-1,4]'],
    [short([f('x', 'a', 'bare'), f('a', 'y')]), '0: x[4] -> y[-1,4]'],
    [short([f('x', 'a'), f('x', 'b', 'bare')]), '0: x[4] -> a[-1,4] b[4]'],
    [short([f('x', 'a', 'tall'), f('x', 'b', 'flat')]), `${ANY}: x[3,2] -> a[4] b[4]`],
    [short([step('maybe', 'i=x extra=z', 'o=y')]), `${ANY}: x[4] z?[4] -> y[4]`],
    [short([step('maybe', 'i=x extra=z', 'o=a'), f('z', 'b')]), `${ANY}: x[4] z[4] -> a[4] b[4]`],
    [short([f('x', 'a'), f('a', 'y', 'smallStream')]), '2: x[4] -> y[4]'],
    [short(ONE, 'max_batch_size: 0'), '0: x[-1,4] -> y[-1,4]'],
    [short([f('x', 'y', 'rows')], 'max_batch_size: 3'), '3: x[4] -> y[4]'],
    [short([f('x', 'y', 'any')], tensor('input', 'x', '7')), `${ANY}: x[7] -> y[-1]`],
    [short([f('x', 'a'), f('a', 'y', 'small')], tensor('output', 'a')), `${ANY}: x[4] -> a[4]`],
  ]) {
    const { maxBatchSize, inputs, outputs } = compile(text, MODELS).config
    t.equal(`${maxBatchSize}: ${inputs.map(show).join(' ')} -> ${outputs.map(show).join(' ')}`, expected)
  }

  const listed = `ensemble { // As tutorials have it.\n step [ ${f('x', 'y').slice(4)}, ] max_inflight_requests: 2 }`
  const spelledOut = long(
    [f('x', 'y', 'f', 'model_version: -1'), 'max_inflight_requests: 2'],
    HEAD.replace('4', `${ANY}`),
  )
  const compiled = compile(listed, MODELS)
  const { config, ...rest } = compile(spelledOut, MODELS)
  t.strictSame(compiled, { ...rest, config: { ...config, pieceRows: 8 } }, 'it is reported as the long form')
  const { platform, instance_group, optimization, model_transaction_policy, ensemble_scheduling } = compiled.config.json
  t.strictSame(
    [platform, instance_group, optimization, model_transaction_policy],
    ['ensemble', [], undefined, { decoupled: false }],
  )
  t.strictSame(ensemble_scheduling, {
    step: [{ model_name: 'f', model_version: -1, input_map: { i: 'x' }, output_map: { o: 'y' }, model_namespace: '' }],
    max_inflight_requests: 2,
  })
})

t.test('load order', async (t) => {
  const uses = {
    top: 'mid leaf mid',
    mid: 'leaf absent',
    leaf: '',
    above: 'a',
    a: 'b c',
    b: 'a',
    c: 'leaf b',
    me: 'me',
  }
  const drafts = Object.entries(uses).map(([name, models]) =>
    draftOf(models && short(models.split(' ').map((model, index) => f('x', `y${index}`, model))), name),
  )
  t.strictSame(drafts[0].stepModels, ['mid', 'leaf'])
  const { order, diagnostics } = loadOrder(drafts)
  t.strictSame(
    order.map(({ name }) => name),
    ['leaf', 'above', 'mid', 'top'],
  )
  expectDiagnostics(t, 'each ensemble on a cycle', diagnostics, [
    { model: 'a', ...at(1, undefined, 'circular dependency between ensembles: a -> b -> a') },
    { model: 'b', ...at(1, undefined, 'b -> a -> b') },
    { model: 'c', ...at(2, undefined, 'c -> b -> a -> c') },
    { model: 'me', ...at(1, undefined, 'me -> me') },
  ])
})

t.test('the long form infers the tensors that it does not list', async (t) => {
  const configOf = (text) => compile(text, MODELS).config
  t.same(configOf(long(ONE, 'platform: "ensemble"')).json, configOf(short(ONE)).json)
  const { maxBatchSize, inputs } = configOf(
    long(ONE, `platform: "ensemble" output { name: "y" data_type: TYPE_FP32 dims: [-1, 4] }`),
  )
  t.same([maxBatchSize, inputs[0].dims], [0, [-1, 4]], 'declared dims keep the meaning that they have on Triton')
})

t.test('an output that is declared twice', async (t) => {
  const steps = [step('fork', 'i=x', 'o=y p=z')]
  const declaring = (...lines) => compile(long(steps, [HEAD, ...lines].join('\n')), MODELS)
  const same = declaring(tensor('output', 'y'), tensor('output', 'z'))
  t.same(
    same.config.outputs.map(({ name }) => name),
    ['y', 'z'],
  )
  t.match(same.diagnostics, [{ severity: 'warning', line: 2, message: "output 'y' is declared more than once" }])
  const later = declaring(tensor('output', 'y'), tensor('output', 'z', '0'))
  t.match(
    later.diagnostics.find(({ severity }) => severity === 'error'),
    { tensor: 'z', line: 3 },
  )
  const other = declaring(tensor('output', 'y').replace('FP32', 'INT8'))
  t.match(other.diagnostics[0], { severity: 'error', line: 2, message: 'is declared more than once' })
})

t.test('a short name with a character that looks like another', async (t) => {
  for (const [written, read] of [
    ['t0', 'tO'],
    ['x1', 'xl'],
    ['I', 'l'],
  ]) {
    const { diagnostics } = compile(long([f('x', written), f(read, 'y')]), MODELS)
    t.match(diagnostics.map(({ message }) => message).join(), `did you mean '${written}'?`)
  }
})
