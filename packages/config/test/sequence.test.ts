import { draftJson, withSequenceTensors } from '@consort/config'
import t from 'tap'
import { compile, complete, draftFor, expectDiagnostics, read, signature, step, tensor } from './helpers.ts'

const IO = `${tensor('input', 'x')} ${tensor('output', 'y')}`
const sequence = (inner, head = `max_batch_size: 4 ${IO}`) => `${head} sequence_batching { ${inner} }`
const control = (name, kind, values = 'int32_false_true: [0, 1]') =>
  `control_input { name: "${name}" control { kind: CONTROL_SEQUENCE_${kind} ${values} } }`
const state = (rest = '', names = 'input_name: "in" output_name: "out"', type = 'data_type: TYPE_FP32 dims: [-1]') =>
  `state { ${names} ${type} ${rest} }`
const initial = (fields) => `initial_state { ${fields} }`
const ZEROS = 'data_type: TYPE_FP32 dims: [2] zero_data: true'
const names = (tensors) => tensors.map(({ name }) => name)

t.test('the defaults', async (t) => {
  const { config, diagnostics } = complete(sequence(''))
  t.strictSame(diagnostics, [])
  t.strictSame(config.sequence, {
    slots: 4,
    strategy: { kind: 'direct', maxQueueDelayUs: 0, minimumSlotUtilization: 0 },
    isIterative: false,
    idleUs: 1_000_000,
    controls: [],
    states: [],
  })
  t.strictSame(config.json.sequence_batching, {
    max_sequence_idle_microseconds: 1_000_000,
    control_input: [],
    state: [],
    iterative_sequence: false,
  })
  t.equal(complete(sequence('', IO)).config.sequence.slots, 1)
  t.equal(complete(sequence('iterative_sequence: true')).config.sequence.isIterative, true)

  const oldest = complete(sequence('oldest { }')).config
  t.has(oldest.sequence, { slots: 4, strategy: { kind: 'oldest', batching: { preferredSizes: [4] } } })
  t.has(oldest.json.sequence_batching.oldest, { max_candidate_sequences: 0, preferred_batch_size: [4] })
  const plain = complete(IO).config
  t.equal(withSequenceTensors(plain), plain)
})

t.test('strategies, controls and states', async (t) => {
  const direct = complete(sequence('direct { max_queue_delay_microseconds: 7 minimum_slot_utilization: 0.5 }'))
  t.strictSame(direct.config.sequence.strategy, { kind: 'direct', maxQueueDelayUs: 7, minimumSlotUtilization: 0.5 })

  const { config } = complete(
    sequence(`max_sequence_idle_microseconds: 5
      oldest { max_candidate_sequences: 9 preferred_batch_size: [3, 2] max_queue_delay_microseconds: 6 }
      ${control('s', 'START', 'fp32_false_true: [-1, 0.5]')} ${control('e', 'END', 'bool_false_true: [true, false]')}
      ${control('r', 'READY')} ${control('id', 'CORRID', 'data_type: TYPE_STRING')}
      ${state(initial('data_type: TYPE_FP32 dims: [2] data_file: "a/b"'))}
      ${state('', 'input_name: "last" output_name: "y"')}`),
  )
  t.has(config.sequence, {
    slots: 9,
    idleUs: 5,
    strategy: { batching: { preferredSizes: [2, 3], maxQueueDelayUs: 6 } },
  })
  t.strictSame(config.sequence.controls, [
    { kind: 'START', name: 's', datatype: 'FP32', falseTrue: [-1, 0.5] },
    { kind: 'END', name: 'e', datatype: 'BOOL', falseTrue: [1, 0] },
    { kind: 'READY', name: 'r', datatype: 'INT32', falseTrue: [0, 1] },
    { kind: 'CORRID', name: 'id', datatype: 'BYTES' },
  ])
  t.strictSame(config.sequence.states, [
    { inputName: 'in', outputName: 'out', datatype: 'FP32', dims: [-1], initial: { dims: [2], data: { file: 'a/b' } } },
    { inputName: 'last', outputName: 'y', datatype: 'FP32', dims: [-1], initial: undefined },
  ])
  const seen = withSequenceTensors(config)
  t.strictSame(names(seen.inputs), ['x', 's', 'e', 'r', 'id', 'in', 'last'])
  t.strictSame(names(seen.outputs), ['y', 'out'])
  t.strictSame([names(config.inputs), names(seen.json.input)], [['x'], ['x']])
})

t.test('one mistake gives one error, on its line', async (t) => {
  const start = control('s', 'START')
  for (const [inner, says] of [
    ['direct { }\noldest { }', 'direct'],
    ['direct {\nminimum_slot_utilization: 1.5 }', 'must be from 0 to 1, but is 1.5'],
    ['direct {\nminimum_slot_utilization: nan }', 'must be from 0 to 1'],
    ['oldest {\nmax_candidate_sequences: -1 }', 'must be 0 or more'],
    ['oldest { preferred_batch_size: [4,\n5] }', 'which is 4, but has 5'],

    [`${start}\n${control('t', 'START')}`, "'t' is a second CONTROL_SEQUENCE_START"],
    [`${start}\n${control('s', 'END')}`, "has the same name as an earlier control input 's'"],
    [`\n${control('x', 'END')}`, "cannot also be listed under 'input'"],
    [`\n${control('', 'END')}`, "control input 1 must specify 'name'"],
    ['\ncontrol_input { name: "s" }', "must have one 'control', but has 0"],
    ['control_input { name: "s" control { }\ncontrol { } }', "must have one 'control', but has 2"],
    [control('s', 'START', '').replace('kind', '\nkind'), 'must give its values for false and true'],
    [control('s', 'START', '\nint32_false_true: [1]'), 'exactly 2 entries'],
    [control('s', 'START', '\nint32_false_true: [0, "1"]'), 'int32_false_true'],
    [control('s', 'READY', 'int32_false_true: [0, 1]\nbool_false_true: [false, true]'), 'a tensor has one type'],
    [control('id', 'CORRID', '\ndata_type: TYPE_FP32'), 'that can hold an id'],
    [`\n${control('id', 'CORRID', '')}`, 'but has none'],
    [control('id', 'CORRID', 'data_type: TYPE_INT32\nint32_false_true: [0, 1]'), "and no 'int32_false_true'"],

    [`\n${state('', 'output_name: "out"')}`, "state 1 must specify 'input_name'"],
    [`\n${state('', 'input_name: "in"')}`, "state 'in' must specify 'output_name'"],
    [`\n${state('', undefined, 'dims: [1]')}`, "must specify 'data_type'"],
    [`\n${state('', undefined, 'data_type: TYPE_FP32')}`, "must specify 'dims'"],
    [state('', undefined, 'data_type: TYPE_FP32\ndims: [0]'), 'each size must be'],
    [state('', '\ninput_name: "x" output_name: "out"'), "cannot also be listed under 'input'"],
    [`${start} ${state('', '\ninput_name: "s" output_name: "out"')}`, "same name as an earlier control input 's'"],
    [state() + state('', 'input_name: "b"\noutput_name: "out"'), "same name as an earlier state output 'out'"],
    [state('', 'input_name: "in" output_name: "y"', 'dims: [4]\ndata_type: TYPE_INT8'), "'output' as TYPE_FP32"],
    [state('', 'input_name: "in" output_name: "y"', 'data_type: TYPE_FP32\ndims: [5]'), "'output' as [4]"],
    [state(`${initial(ZEROS)}\n${initial(ZEROS)}`), "can have one 'initial_state'"],
    [state(initial('dims: [2] zero_data: true\ndata_type: TYPE_INT8')), 'of TYPE_INT8, but is TYPE_FP32'],
    [state(initial('data_type: TYPE_FP32 zero_data: true\ndims: [-1]')), 'needs actual sizes'],
    [state(initial('data_type: TYPE_FP32 zero_data: true\ndims: [2, 2]')), "'dims' [2,2], but is [-1]"],
    [state(`\n${initial('data_type: TYPE_FP32 dims: [2]')}`), 'with no data'],
    [state(initial('data_type: TYPE_FP32 dims: [2]\ndata_file: "../x"')), "not inside the 'initial_state' folder"],
  ]) {
    const { draft, diagnostics } = read(`backend: "javascript" ${sequence(inner)}`)
    expectDiagnostics(t, says, diagnostics, [{ line: 2, says }])
    if (draft) t.fail(`a draft despite: ${says}`)
  }
})

t.test('fields without effect give a warning', async (t) => {
  for (const [inner, says] of [
    [state('use_growable_memory: true'), "'use_growable_memory' has no effect"],
    [state('use_same_buffer_for_input_output: true'), "'use_same_buffer_for_input_output' has no effect"],
    ['direct { minimum_slot_utilization: 1 }', "has no effect without 'max_queue_delay_microseconds'"],
    ['direct { max_queue_delay_microseconds: 1 }', "has no effect without 'minimum_slot_utilization'"],
  ]) {
    const { draft, diagnostics } = read(sequence(inner))
    expectDiagnostics(t, says, diagnostics, [{ severity: 'warning', line: 1, says }])
    t.ok(draft)
  }
})

t.test('a warm-up sample may give controls and states', async (t) => {
  const given = (name, fields) => `inputs { key: "${name}" value { ${fields} zero_data: true } }`
  const warm = (more) =>
    complete(
      `${sequence(control('s', 'START') + state())} model_warmup { ${given('x', 'data_type: TYPE_FP32 dims: 4')} ${more} }`,
    ).diagnostics
  t.strictSame(warm(''), [])
  t.strictSame(warm(given('s', 'data_type: TYPE_INT32 dims: 1') + given('in', 'data_type: TYPE_FP32 dims: 9')), [])
  expectDiagnostics(t, 'type', warm(given('s', 'data_type: TYPE_FP32 dims: 1')), [{ says: 'takes TYPE_INT32' }])
})

t.test('an ONNX file has the controls and states too', async (t) => {
  const port = (name, datatype = 'FP32', shape = [-1, 4]) => ({ name, datatype, shape })
  const [x, s, before, y, after] = [port('x'), port('s', 'INT32', [-1, 1]), port('in'), port('y'), port('out')]
  const inner = `\n${control('s', 'START')}\n${state('', undefined, 'data_type: TYPE_FP32 dims: [4]')}`
  const load = (inputs, outputs, head?) =>
    complete(sequence(inner, head), { backend: 'onnxruntime', modelFilename: 'model.onnx', file: { inputs, outputs } })

  const { config, diagnostics } = load([before, s, x], [after, y], '')
  t.strictSame(diagnostics, [])
  t.strictSame([names(config.inputs), names(config.outputs), config.batching], [['x'], ['y'], undefined])
  t.equal(config.sequence.slots, 4)
  t.strictSame(names(load([before, s, x], [after], '').config.outputs), ['out'], 'a lone state is the answer')
  const open = [port('x', 'FP32', [-1]), port('s', 'INT32', [-1]), port('in', 'FP32', [-1])]
  t.equal(load(open, [port('out', 'FP32', [-1])], '').config.maxBatchSize, 0, 'no room for a batch axis')

  for (const [inputs, outputs, line, says] of [
    [[x, before], [y, after], 2, "control input 's' is not in the model file"],
    [
      [x, port('s', 'FP32', [-1, 1]), before],
      [y, after],
      2,
      'is declared TYPE_INT32, but the model file has TYPE_FP32',
    ],
    [[x, port('s', 'INT32'), before], [y, after], 2, 'is declared [-1,1] with its batch axis'],
    [[x, s, port('in', 'FP32', [-1, 5])], [y, after], 3, "state input 'in' is declared [-1,4]"],
    [[x, s, before], [y], 3, "state output 'out' is not in the model file"],
    [[x, s, before, port('more')], [y, after], 1, "declares 3 inputs, model provides 4: add 'more'"],
  ]) {
    expectDiagnostics(t, says, load(inputs, outputs).diagnostics, [{ line, says }])
  }
})

t.test("a Python model's auto_complete_config", async (t) => {
  const python = { backend: 'python', modelFilename: 'model.py' }
  const amended = (text, changes) => {
    const shown = draftJson(draftFor('python', text), { ...python, placedGroups: [] })
    return complete(text, { ...python, amended: { ...shown, ...changes } })
  }
  const x = { name: 'x', data_type: 'TYPE_FP32', dims: [4] }
  const filled = amended(sequence('oldest { }', ''), { max_batch_size: 3, input: [x], output: [x] })
  t.has(filled.config.sequence, { slots: 3, strategy: { batching: { preferredSizes: [3] } } })
  t.equal(amended(IO, { sequence_batching: { max_sequence_idle_microseconds: 9 } }).config.sequence.idleUs, 9)

  const added = (control) => ({ sequence_batching: { control_input: [{ name: 's', control: [control] }] } })
  for (const [text, changes, says] of [
    [sequence(control('x', 'END'), ''), { input: [x] }, "cannot also be listed under 'input'"],
    [sequence(''), { dynamic_batching: {} }, 'but can have one'],
    [IO, added({}), 'must give its values for false and true'],
    [IO, added({ kind: 9 }), "unknown 'kind' 9"],
  ]) {
    const errors = amended(text, changes).diagnostics.filter(({ severity }) => severity === 'error')
    expectDiagnostics(t, says, errors, [{ says }])
  }
})

t.test('an ensemble reports that it is decoupled when a step that runs is', async (t) => {
  const models = {
    plain: signature({ i: {} }, { o: {} }),
    stream: signature({ i: {} }, { o: {} }, { decoupled: true }),
  }
  const reported = (...steps) =>
    compile(`max_batch_size: 8 ${tensor('output', 'y')} ensemble { ${steps.join(' ')} }`, models).config.json
      .model_transaction_policy
  t.strictSame(reported(step('stream', 'i=x', 'o=t'), step('plain', 'i=t', 'o=y')), { decoupled: true })
  t.strictSame(reported(step('stream', 'i=x', 'o=t'), step('plain', 'i=x', 'o=y')), { decoupled: false })
})
