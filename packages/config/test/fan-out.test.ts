import { flagsOf, prunePlan } from '@consort/config'
import t from 'tap'
import { compile, expectDiagnostics, signature, step, tensor } from './helpers.ts'

const unary = (i = {}, o = {}, rest = {}) => signature({ i }, { o }, rest)
const MODELS = {
  f: unary(),
  join: signature({ a: {}, b: {} }, { o: {} }),
  fork: signature({ i: {} }, { o: {}, p: {} }),
  test: unary({}, { datatype: 'BOOL', dims: [1] }),
  tests: unary({}, { datatype: 'BOOL' }),
  ints: unary({}, { datatype: 'INT32' }),
  wide: unary({}, { dims: [5] }),
  any: unary({}, { dims: [-1] }),
  one: unary({ dims: [1] }, { dims: [1] }),
  three: unary({}, { dims: [3, 4] }),
  five: unary({}, { dims: [5, 4] }),
  bare: unary({}, {}, { maxBatchSize: 0 }),
  stream: unary({}, {}, { decoupled: true }),
  session: unary({}, {}, { stateful: true, maxBatchSize: 2 }),
}

/** Step N is on line N + 1. */
const text = (steps, head = '') => `${head} ensemble {\n${steps.join('\n')} }`
const f = (from, to, rest = '', model = 'f') => step(model, `i=${from}`, `o=${to}`, rest)
const by = (model, from, to, rest = '') => f(from, to, rest, model)
const when = (flag) => `when: "${flag}" `
const unless = (flag) => `unless: "${flag}" `
const each = (...names) => `for_each: ${JSON.stringify(names)} `
const otherwise = (name, key = 'o') => `otherwise { key: "${key}" value: "${name}" } `
const at = (step, tensor, says) => ({ line: step + 1, step, tensor, says })
const X = tensor('input', 'x')
const flag = (name, rest = '') => `input { name: "${name}" data_type: TYPE_BOOL dims: 1 ${rest} }`

function compiled(steps, head?) {
  const result = compile(text(steps, head), MODELS)
  if (!result.plan) throw new Error(result.diagnostics.map(({ message }) => message).join('\n'))
  return result
}

function showScope(plan, scope) {
  if (scope === 0) return ''
  const { parent, flag, value } = plan.scopes[scope]
  return `${showScope(plan, parent)}${value ? '+' : '-'}${plan.slots[flag].name}`
}

/** Each step's number with its rows, then each merge with the rows of each source. */
function show(plan) {
  const steps = plan.steps.map(({ number, scope }) => number + showScope(plan, scope)).sort()
  const merges = plan.merges.map(({ sources, output }) => {
    const from = sources.map(({ slot, scope }) => plan.slots[slot].name + showScope(plan, scope))
    return `${plan.slots[output].name}${showScope(plan, plan.slots[output].scope)}=${from.join('|')}`
  })
  return [...steps, ...merges].join(' ')
}

t.test('load rules', async (t) => {
  for (const [steps, expected, head] of [
    [[f('boxes', 'y', each('boxs'))], at(1, 'boxs', "its 'input_map' reads 'boxes'; did you mean 'boxes'?")],
    [[f('x', 'y', each('i'))], at(1, 'i', "did you mean 'x', the ensemble's name for it?")],
    [[f('x', 'y', when('a') + otherwise('x', 'y'))], at(1, undefined, "did you mean 'o', the model's name for it?")],
    [[f('x', 'y', when('a') + otherwise(''))], at(1, undefined, "each entry of 'otherwise' a 'key' and a 'value'")],
    [[f('x', 'y', when(''))], at(1, undefined, "must name a tensor in 'when'")],
    [[f('x', 'y', 'when: 1'), f('x', 'y')], at(1, undefined, "'when'")],
    [
      [by('test', 'x', 'unsure'), f('x', 'a', when('unsure') + otherwise('x')), f('a', 'y', when('unsrue'))],
      at(3, 'unsrue', "did you mean 'unsure'?"),
      X,
    ],
    [[f('x', 'y', when('a')), by('test', 'y', 'a')], at(1, 'a', 'in a cycle (step 1 needs step 2 needs step 1)')],
    [[f('x', 'y', otherwise('x'))], at(1, undefined, 'skips no rows')],
    [[f('x', 'y', when('a'))], at(1, 'y', "not covered for all rows: nothing writes the rows where 'a' is false")],
    [[f('x', 't', when('a')), f('t', 'y')], at(2, 'y', 'is not covered for all rows')],
    [
      [f('x', 'y', when('a')), f('x', 'y', unless('a') + when('b'))],
      at(2, 'y', "nothing writes the rows where 'a' is false and 'b' is false"),
    ],
    [
      [f('x', 't', when('a')), f('x', 't', unless('a') + when('b')), f('t', 'y')],
      at(2, 't', "tensor 't' has a gap: nothing writes the rows where"),
    ],
    [
      [f('x', 'y', when('a')), f('x', 'y', unless('b'))],
      at(2, 'y', "on the rows where 'a' is true and 'b' is false, but so does step 1"),
    ],
    [[f('x', 'y'), f('x', 'y', when('a'))], at(2, 'y', 'can appear in an output map only once')],
    [[step('fork', 'i=x', 'o=y p=y', when('a'))], at(1, 'y', 'can appear in an output map only once')],
    [
      [f('x', 'y', when('a') + unless('b') + otherwise('x')), f('x', 'y', unless('a') + otherwise('x'))],
      at(2, 'y', "fills tensor 'y' on the rows where 'a' is true and 'b' is true, but so does step 1"),
    ],
    [[f('x', 't', when('a')), f('x', 'y', when('a') + otherwise('t'))], at(2, 't', "fills no row of tensor 'y'")],
    [[f('x', 'y', when('a') + unless('a'))], at(1, 'a', 'could never run')],
    [
      [f('x', 'l', when('a')), f('x', 'r', unless('a')), step('join', 'a=l b=r', 'o=y')],
      at(3, 'r', "tensor 'l' has only the rows where 'a' is true, but tensor 'r' has only the rows where 'a' is false"),
    ],
    [[f('x', 'a', '', 'one'), f('z', 'y', when('a') + otherwise('z'))], at(2, 'a', 'to be TYPE_BOOL')],
    [[by('tests', 'x', 'a'), f('x', 'y', unless('a') + otherwise('x'))], at(2, 'a', 'one value for each row')],
    [[f('x', 'y', when('a') + otherwise('x'))], at(1, 'a', 'cannot be optional'), X + flag('a', 'optional: true')],
    [[f('x', 'y', when('a')), by('ints', 'x', 'y', unless('a'))], at(2, 'y', 'inconsistent data type')],
    [[by('wide', 'x', 'y', when('a') + otherwise('x'))], at(1, 'y', "tensor 'x', the 'otherwise' of step 1")],
    [
      [by('any', 'x', 't', when('a')), by('wide', 'x', 't', unless('a')), f('t', 'y')],
      at(3, 't', "the merge that has output 'o' of step 1 (model 'any') is [-1,5]"),
    ],
    [[f('x', 't'), f('t', 'y', each('t'))], at(2, 't', "before 'for_each' slices it, is [-1,-1,4]")],
    [[f('x', 't', each('x')), f('t', 'y')], at(2, 't', "stacked by 'for_each', is [-1,-1,4]")],
    [
      [by('three', 'x', 'l'), by('five', 'x', 'r'), step('join', 'a=l b=r', 'o=y', each('l', 'r'))],
      at(3, 'r', "'l' has 3 slices and 'r' has 5"),
    ],
    [[by('stream', 'x', 'y', each('x'))], at(1, undefined, "cannot have 'for_each'; loop in the steps that read")],
    [[by('session', 'x', 'y', each('x'))], at(1, undefined, "is stateful, so it cannot have 'for_each'")],
    [[by('session', 'x', 'y')], at(1, undefined, 'cannot be split since it is stateful'), 'max_batch_size: 3'],
    [[by('stream', 'x', 'y', when('a') + otherwise('x'))], at(1, undefined, "must run on all rows, but its 'when'")],
    [
      [f('x', 't', when('a')), by('session', 't', 'y', otherwise('x'))],
      at(2, undefined, "must run on all rows, but its inputs have only the rows where 'a' is true"),
    ],
    [
      [by('stream', 'x', 'l'), by('stream', 'x', 'r'), f('l', 'y', when('a')), f('r', 'y', unless('a'))],
      at(4, 'y', 'originated from different decoupled models'),
    ],
    [
      [by('stream', 'x', 'l'), by('stream', 'x', 'r'), by('test', 'r', 'a'), f('l', 'y', when('a') + otherwise('l'))],
      at(4, 'a', 'originated from different decoupled models'),
    ],
    [
      [by('stream', 'x', 's'), f('s', 'outer'), by('stream', 's', 'inner')],
      { line: 3, tensor: 'outer', says: 'once for each request or once for each response' },
    ],
  ]) {
    const { plan, diagnostics } = compile(text(steps, head), MODELS)
    expectDiagnostics(t, expected.says, diagnostics, [expected])
    if (plan) t.fail(`loaded despite: ${expected.says}`)
  }
})

t.test('which rows each step runs on, and each merge takes', async (t) => {
  const cascade = [by('test', 'x', 'b', unless('a')), f('x', 'y', when('a')), f('x', 'y', when('b'))]
  for (const [name, steps, expected] of [
    ['opposite conditions', [f('x', 'y', when('a')), f('x', 'y', unless('a'))], '1+a 2-a y=y+a|y-a'],
    ['a fallback', [f('x', 'y', when('a') + otherwise('x'))], '1+a y=y+a|x'],
    ['a fallback after the condition', [f('x', 't', when('a')), f('t', 'y', otherwise('x'))], '1+a 2+a y=y+a|x'],
    [
      'a condition that is said again',
      [f('x', 't', when('a')), f('t', 'u', when('a') + otherwise('x')), f('u', 'y')],
      '1+a 2+a 3 u=u+a|x',
    ],
    ['a flag that has only some rows', [...cascade, f('x', 'y', unless('b'))], '1-a 2+a 3-a+b 4-a-b y=y+a|y-a+b|y-a-b'],
    [
      'a fallback within an inherited condition',
      [f('x', 't', when('a')), f('t', 'u', when('b') + otherwise('x')), f('u', 'y'), f('x', 'y', unless('a'))],
      '1+a 2+a+b 3+a 4-a u+a=u+a+b|x+a y=y+a|y-a',
    ],
    [
      "an output's one fallback",
      [f('x', 't', when('a')), f('t', 'y', when('b') + otherwise('x'))],
      '1+a 2+a+b y=y+a+b|x',
    ],
    [
      'a fallback with just the other rows',
      [f('x', 't', unless('a')), f('x', 'y', when('a') + otherwise('t'))],
      '1-a 2+a y=y+a|t-a',
    ],
  ]) {
    t.equal(show(compiled(steps).plan), expected, name)
  }
})

t.test('pruning keeps the flags and merges that an output needs', async (t) => {
  const { plan } = compiled([by('test', 'x', 'a'), f('x', 'd'), f('x', 'y', when('a') + otherwise('d')), f('x', 'z')])
  t.equal(show(prunePlan(plan, [0])), '1 2 3+a y=y+a|d')
  t.equal(show(prunePlan(plan, [1])), '4')
  const [{ output, sources }] = plan.merges
  t.match(plan.slots[output], { writer: -1, merge: 0 })
  t.match(prunePlan(plan, [1]).slots[output], { writer: -1, merge: -1 })
  t.strictSame(flagsOf(plan, sources[0].scope), [plan.slots.findIndex(({ name }) => name === 'a')])
})

t.test('a step or merge is in the latest stream that it reads', async (t) => {
  const { plan } = compiled([
    by('stream', 'x', 's'),
    by('stream', 's', 'i'),
    step('join', 'a=s b=i', 'o=j'),
    by('test', 'j', 'a'),
    f('x', 'y', when('a') + otherwise('s')),
    f('x', 'once'),
  ])
  t.strictSame(Object.fromEntries(plan.steps.map(({ number, stream }) => [number, stream])), {
    1: 0,
    2: 1,
    3: 2,
    4: 2,
    5: 2,
    6: 0,
  })
  t.strictSame(
    plan.outputSlots.map((slot) => plan.slots[slot].stream),
    [2, 0],
  )
})

const ANY = 2 ** 31 - 1

t.test('the short form infers through slices, flags and merges', async (t) => {
  const showSpec = ({ name, dims, datatype }) => `${name}${datatype === 'FP32' ? '' : `:${datatype}`}[${dims}]`
  for (const [steps, expected, head] of [
    [[step('join', 'a=x b=q', 'o=y', each('x'))], '0: x[-1,4] q[4] -> y[-1,4]'],
    [[step('join', 'a=x b=q', 'o=y', each('x'))], '64: x[-1,4] q[4] -> y[-1,4]', 'max_batch_size: 64'],
    [[by('three', 'x', 't'), by('bare', 't', 'y', each('t'))], `${ANY}: x[4] -> y[-1,4]`],
    [[by('one', 'x', 'y', each('x'))], '0: x[-1,1] -> y[-1,1]'],
    [[by('one', 'x', 'y', each('x')), f('x', 'z')], `${ANY}: x[4] -> y[-1,1] z[4]`],
    [[f('x', 'y', when('a') + otherwise('d'))], `${ANY}: x[4] a:BOOL[1] d[4] -> y[4]`],
    [[f('x', 'y', when('a') + each('x') + otherwise('d'))], '0: x[-1,4] a:BOOL[1] d[-1,4] -> y[-1,4]'],
    [[f('x', 'y', when('a')), by('any', 'x', 'y', unless('a'))], `${ANY}: x[4] a:BOOL[1] -> y[-1]`],
    [[f('x', 'y', when('a')), by('bare', 'x', 'y', unless('a'))], '0: x[4] a:BOOL[1] -> y[4]'],
  ]) {
    const { maxBatchSize, inputs, outputs } = compiled(steps, head).config
    t.equal(`${maxBatchSize}: ${inputs.map(showSpec).join(' ')} -> ${outputs.map(showSpec).join(' ')}`, expected)
  }
})

t.test('each input of a for_each says how it is cut', async (t) => {
  const cuts = (steps, head?) =>
    compiled(steps, head)
      .plan.steps.at(-1)
      .inputs.map(({ each }) => each)
  t.strictSame(cuts([step('join', 'a=x b=q', 'o=y', each('x'))]), [
    { sliced: true, dims: [-1, 4] },
    { sliced: false, dims: [4] },
  ])
  const after = (model) => [by(model, 'x', 't'), by('one', 't', 'y', each('t'))]
  t.strictSame(cuts(after('any')), [{ sliced: true, dims: [-1] }], 'scalars')
  t.strictSame(cuts(after('any'), 'max_batch_size: 0'), [{ sliced: true, dims: [-1] }], 'scalars behind a batch of one')
  t.strictSame(cuts(after('one'), 'max_batch_size: 0'), [{ sliced: true, dims: [-1, 1] }], "the writer's rows")
})

t.test("a step's JSON has only those of the new fields that it uses", async (t) => {
  const { step: steps } = compiled([f('x', 't', each('x')), f('t', 'y', each('t') + when('a') + otherwise('t'))]).config
    .json.ensemble_scheduling
  const own = steps.map((step) => Object.entries(step).slice(5))
  t.strictSame(own.map(Object.fromEntries), [
    { for_each: ['x'] },
    { for_each: ['t'], when: 'a', otherwise: { o: 't' } },
  ])
})
