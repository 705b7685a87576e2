import { formatDiagnostic, selectVersions } from '@consort/config'
import t from 'tap'
import { complete, draftOf, expectDiagnostics, read, step, tensor } from './helpers.ts'

const IO = `${tensor('input', 'x')} ${tensor('output', 'y')}`
const limit = (value) => `ensemble {\n${step('a', 'i=x', 'o=y')}\nmax_inflight_requests: ${value} }`
const queue = (value) => `dynamic_batching { default_queue_policy {\nmax_queue_size: ${value} } }`
const warmup = (input, rest = '') => `${IO}\nmodel_warmup { name: "w" ${rest} inputs { key: "x" value { ${input} } } }`
const ZEROS = 'data_type: TYPE_FP32 dims: 4 zero_data: true'

// Each has one mistake, on its last line.
const ERRORS = [
  ['\nname: "m', 'no closing quote'],
  ['\nname: "m\\"', 'no closing quote'],
  [`name: "${'\\n'.repeat(1e7)}`, 'no closing quote'],
  ['n\0a\0m\0e\0', 'control character 0 found: the file must be plain UTF-8 text'],
  ['name: "\\"\\\\"', `'name' is '"\\', but`],
  ['\ninput { name: "x"', "this '{' is never closed"],
  ['\n}', "expected a field name, but found '}'"],
  ['input [ {}\n{} ]', "expected ',' or ']' in the list of 'input', but found '{'"],
  ['\nname "m"', `expected ':' or '{' after 'name', but found "m"`],
  ['\nname:', "expected a value for 'name', but found the end of the file"],
  ['a {'.repeat(100_000), 'nested more than 32 deep'],
  ['\nmax_batchsize: 8', "unknown field 'max_batchsize'"],
  ['\nconstructor: 8', "unknown field 'constructor'"],
  ['input { name: "x" data_type: TYPE_FP32\ndim: 1 }', "in input 'x', unknown field 'dim' in 'input'"],
  ['name: "m"\nname: "m"', "'name' is already set on line 1"],
  ['max_batch_size: [1]', 'takes one value, but is given a list'],
  ['max_batch_size { }', 'takes a plain value, but is given a block'],
  ['dynamic_batching: true', 'takes a block in braces, but is true'],
  ['name: m', "'name' must be a string in straight quotes, but is m"],
  ['name: "a\\qb"', 'valid escapes'],
  ['name: "\\xff"', 'UTF-8'],
  ['response_cache { enable: yes }', "'enable' must be true or false, but is yes"],
  ['input { name: "x" dims: 1 data_type: FP32 }', "'data_type' must be one of TYPE_BOOL, "],
  ['input { name: "x" dims: 1 data_type: 99 }', 'but is 99'],
  ['max_batch_size: ${batch}', "'max_batch_size' is ${batch}; fill in this placeholder"],
  ['version_policy { all {}\nlatest { num_versions: 1 } }', "'latest' cannot be set beside 'all' (line 1)"],

  [limit('-5'), "'max_inflight_requests' must be a whole number from 0 to 4294967295. Expected integer, got: -5"],
  [limit('"invalid_value"'), 'Expected integer, got: "invalid_value"'],
  [limit('12345678901'), 'Integer out of range (12345678901)'],
  [limit('4294967296'), 'Integer out of range (4294967296)'],
  [limit('1.5'), 'Expected integer, got: 1.5'],
  [limit('1e3'), 'Expected integer, got: 1e3'],
  [queue('-1'), "'max_queue_size' must be a whole number from 0 to 4294967295. Expected integer, got: -1"],
  [queue('"4"'), 'Expected integer, got: "4"'],
  [queue('0x100000000'), 'Integer out of range (0x100000000)'],
  ['max_batch_size: 2147483648', 'Integer out of range (2147483648)'],
  ['max_batch_size: -2147483649', 'Integer out of range (-2147483649)'],
  ['dynamic_batching { priority_levels: 18446744073709551616 }', 'Integer out of range (18446744073709551616)'],
  ['dynamic_batching { priority_queue_policy { key: -1 } }', 'Expected integer, got: -1'],

  ['\nname: "other"', "'name' is 'other', but must be the folder's name, 'm'"],
  ['platform: "onnxruntime_onnx"\nbackend: "python"', "belongs to 'onnxruntime'"],
  [`${IO} dynamic_batching { preferred_batch_size: 2 }\nmax_batch_size: -1`, 'must be 0 or more, but is -1'],
  ['default_model_filename: "../m.onnx"', 'must stay inside'],
  ['default_model_filename: "C:m.onnx"', 'must stay inside'],
  ['version_policy { latest { } }', "'num_versions' must be 1 or more"],
  ['version_policy { specific { } }', 'must list at least one'],
  ['version_policy { specific { versions: [1,\n-2] } }', 'but has -2'],
  ['instance_group { count: -1 }', "instance group 1 must have a 'count' of 0 or more, but has -1"],
  ['instance_group [{}, { kind: KIND_CPU\ngpus: 0 }]', "instance group 2 has kind KIND_CPU, so it cannot list 'gpus'"],
  ['instance_group { kind: KIND_MODEL gpus: 0 }', 'KIND_MODEL'],
  ['instance_group { gpus: [0, -1] }', 'but has [0,-1]'],

  ['input { data_type: TYPE_FP32 dims: 1 }', "input 1 must specify 'name'"],
  ['output { name: "y" dims: 1 }', "output 'y' must specify 'data_type'"],
  [`${tensor('input', 'x')}\n${tensor('input', 'x')}`, "input 'x' is declared more than once"],
  [tensor('input', 'x', ''), "must specify 'dims'"],
  [tensor('input', 'x', '2, 0', 'reshape { shape: 2 }'), "has 'dims' [2,0]"],
  [tensor('input', 'x', '-2'), "has 'dims' [-2]"],
  [tensor('input', 'x', '9007199254740993'), '[9007199254740993]'],
  [tensor('input', 'x', '4', 'reshape { shape: [0] }'), "has 'reshape' [0]"],
  [tensor('input', 'x', '4', 'reshape { shape: [2, 3] }'), 'different element counts (4 against 6)'],
  [tensor('input', 'x', '2, -1, 3', 'reshape { shape: [3, -1, 2] }'), '(2, 3 against 3, 2)'],
  [tensor('input', 'x', '-1, -1', 'reshape { shape: [-1] }'), 'a different number of variable sizes'],
  [`${IO}\n${tensor('input', 'z', '1', 'reshape {}')}`, "an empty 'reshape', which needs a batch axis"],
  [tensor('output', 'y', '4', 'label_filename: "a/../../l.txt"'), "inside the model's folder"],
  [tensor('output', 'y', '4', 'label_filename: "/l.txt"'), "inside the model's folder"],
  [tensor('output', 'y', '4', 'label_filename: "..\\\\l.txt"'), "inside the model's folder"],

  [`${IO} max_batch_size: 4 dynamic_batching { preferred_batch_size: [4,\n5] }`, 'which is 4, but has 5'],
  [`${IO} max_batch_size: 4 dynamic_batching { preferred_batch_size: 0 }`, 'but has 0'],
  ['dynamic_batching { priority_levels: 2 }', "'default_priority_level' must be from 1 to 'priority_levels'"],
  ['dynamic_batching { priority_levels: 2\ndefault_priority_level: 3 }', 'which is 2, but is 3'],
  ['dynamic_batching { priority_levels: 1 default_priority_level: 1\npriority_queue_policy { key: 2 } }', 'a key of'],
  ['dynamic_batching { priority_levels: 2 default_priority_level: 1\npreserve_ordering: true }', 'one priority level'],
  [
    'dynamic_batching { preserve_ordering: true default_queue_policy { default_timeout_microseconds: 1\ntimeout_action: DELAY } }',
    'DELAY reorders requests',
  ],

  [warmup(ZEROS, 'batch_size: 2'), "warm-up sample 'w' has a 'batch_size' of 2, but the model takes at most 1"],
  [warmup(ZEROS).replace('key: "x"', 'key: "z"'), "gives input 'z', but the model's inputs are 'x'"],
  [`${IO}\nmodel_warmup { }`, "warm-up sample '#1' lacks the required input 'x'"],
  [warmup(ZEROS.replace('FP32', 'INT8')), 'TYPE_INT8, but the model takes TYPE_FP32'],
  [warmup(ZEROS.replace('4', '5')), "'dims' [5], but the model takes [4]"],
  [warmup(ZEROS.replace('4', '-1')), 'needs actual sizes'],
  [warmup('data_type: TYPE_FP32 dims: 4'), 'no data'],
  [warmup('data_type: TYPE_FP32 dims: 4 input_data_file: "../x"'), "not inside the 'warmup' folder"],

  ['model_operations { op_library_filename: "a.so" }', 'is not supported'],
  [tensor('output', 'y', '4', 'is_shape_tensor: true'), "'is_shape_tensor' of output 'y' is not supported"],
  [`ensemble { ${step('a', 'i=x', 'o=y', 'model_namespace: "n"')} }`, "'model_namespace' of step 1 (model 'a') is not"],
]

t.test('one mistake gives one error, on its line, and no draft', async (t) => {
  for (const [text, says] of ERRORS) {
    // Without a backend it might be a Python model, for which some checks wait.
    const { draft, diagnostics } = read(/backend|ensemble/.test(text) ? text : `backend: "javascript" ${text}`)
    expectDiagnostics(t, says, diagnostics, [{ line: text.split('\n').length, says }])
    if (draft) t.fail(`a draft despite: ${says}`)
  }
})

t.test('harmless fields give one warning', async (t) => {
  for (const [text, says] of [
    ['instance_group [{ rate_limiter {} }, { rate_limiter {} }]', "'rate_limiter' has no effect"],
    [
      'optimization { cuda { graphs: true busy_wait_events: true } }',
      "'optimization.cuda.busy_wait_events' has no effect",
    ],
    ['backend: "python" optimization { execution_accelerators { } }', 'execution_accelerators'],
    ['dynamic_batching { default_priority_level: 1 }', "there are no 'priority_levels'"],
    ['parameters [{ key: "a" }, { key: "a" }]', "key 'a' is already in 'parameters' on line 1; the last wins"],
  ]) {
    const { draft, diagnostics } = read(text)
    expectDiagnostics(t, says, diagnostics, [{ severity: 'warning', line: 1, says }])
    t.ok(draft)
  }
  const defaults = `response_cache { enable: false } batch_input: [] optimization { priority: PRIORITY_DEFAULT }`
  t.strictSame(read(`${defaults} ${tensor('input', 'x', '4', 'is_shape_tensor: false')}`).diagnostics, [])
})

t.test("all of a file's errors are reported at once, in its order", async (t) => {
  const text = [
    'name: "other"',
    'max_batch_size: "8"',
    tensor('input', 'x', '1.5, 2'),
    tensor('output', 'y', '0'),
    'dynamic_batching { preferred_batch_size: 4 default_queue_policy { max_queue_size: -1 } }',
    'colour: "red"',
  ]
  const { diagnostics } = read(text.join('\n'))
  expectDiagnostics(t, 'six errors', diagnostics, [
    { line: 1, column: 1, says: 'other' },
    { line: 2, column: 17, says: 'max_batch_size' },
    { line: 3, tensor: 'x', says: '1.5' },
    { line: 4, tensor: 'y', says: '[0]' },
    { line: 5, says: 'max_queue_size' },
    { line: 6, says: 'colour' },
  ])
  t.equal(formatDiagnostic(diagnostics[5]), "m/config.pbtxt:6:1: error: model 'm': unknown field 'colour'")
})

t.test('ways of writing a file give the same model', async (t) => {
  const clean = `max_batch_size: 8\n${tensor('input', 'x', '-1, 2')}\n${tensor('output', 'a//#b')}\n`
  for (const [name, text] of Object.entries({
    'byte-order mark': `\uFEFF${clean}`,
    CRLF: clean.replaceAll('\n', ' # it\'s "so\r\n'),
    CR: clean.replaceAll('\n', '#\r'),
    slashes: clean.replaceAll('\n', '// {\n'),
    'non-breaking spaces': clean.replaceAll(' ', '\u00a0'),
    'single quotes': clean.replaceAll('"', "'"),
    'trailing commas': clean.replaceAll(']', ',],').replaceAll('\n', ';\n'),
    lists: clean.replaceAll('{', ': [{').replaceAll('}', '},]'),
    'angle brackets': clean.replaceAll('{', '<').replaceAll('}', '>'),
    'repeated fields': clean.replace('[-1, 2]', '- 1 dims: 0x2'),
    'joined strings and escapes': clean.replace('"a//#b"', '"\\x61/" \'/#b\''),
    'enum numbers': clean.replaceAll('TYPE_FP32', '11'),
  })) {
    t.strictSame(complete(text), complete(clean), name)
  }
  t.match(read('\uFEFFa: 1\r\n\r  b: 1').diagnostics, [
    { line: 1, column: 1 },
    { line: 3, column: 3 },
  ])
})

t.test('a draft', async (t) => {
  for (const [text, backend] of [
    [undefined, undefined],
    ['backend: "python" default_model_filename: "m.onnx"', 'python'],
    ['platform: "onnxruntime_onnx"', 'onnxruntime'],
    ['default_model_filename: "sub/m.ts"', 'javascript'],
    [limit(4294967295), 'ensemble'],
  ]) {
    t.equal(draftOf(text).backend, backend)
  }
  t.strictSame(draftOf(undefined).instanceGroups, [{ name: 'm', kind: 'AUTO', count: 0, gpus: [], passive: false }])

  const draft = draftOf(`version_policy { specific { versions: [3, 1] } }
    instance_group [{ name: "g" passive: true },
      { kind: KIND_GPU count: 2
        gpus: [0, 1] }]
    parameters { key: "a" value { string_value: "1" } }
    parameters { key: "__proto__" value { string_value: "2" } }`)
  t.strictSame(draft.versionPolicy, { kind: 'specific', versions: [3, 1] })
  t.strictSame(Object.entries(draft.parameters).flat(), ['a', '1', '__proto__', '2'])
  t.strictSame(draft.instanceGroups, [
    { name: 'g', kind: 'AUTO', count: 0, gpus: [], passive: true },
    { name: 'm_1', kind: 'GPU', count: 2, gpus: [0, 1], passive: false },
  ])
  const lineOf = (path) => draft.diagnostic('error', '', path).line
  t.equal(lineOf(['instance_group', 1, 'gpus']), 4)
  t.equal(lineOf(['instance_group', 1, 'passive']), 3)
  t.equal(lineOf(['parameters', '__proto__']), 6)
  t.equal(lineOf(['backend']), undefined)
})

t.test('version policies', async (t) => {
  for (const [text, versions, missing] of [
    ['', [10], []],
    ['version_policy { }', [10], []],
    ['version_policy { latest { num_versions: 2 } }', [2, 10], []],
    ['version_policy { latest { num_versions: 4 } }', [1, 2, 10], []],
    ['version_policy { all { } }', [1, 2, 10], []],
    ['version_policy { specific { versions: [7, 2, 7, 1] } }', [1, 2], [7]],
  ]) {
    t.strictSame(selectVersions(draftOf(text).versionPolicy, [2, 10, 1]), { versions, missing }, text)
  }
})
