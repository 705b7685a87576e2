// Mistakes of people who type a config: each gets its line, its column and a likely fix.
import t from 'tap'
import { compile, complete, read, signature, step, tensor } from './helpers.ts'

const LFS = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n'

/** `^` marks the place. */
function expectAt(t, marked, says, diagnose = read) {
  const before = marked.slice(0, marked.indexOf('^')).split('\n')
  const { diagnostics } = diagnose(marked.replace('^', ''))
  const here = diagnostics.filter(({ line, column }) => line === before.length && column === before.at(-1).length + 1)
  t.ok(
    here.some(({ message }) => message.includes(says)),
    says,
    { diagnostics },
  )
}

t.test('fields, values and syntax', async (t) => {
  for (const [text, says] of [
    ['\n  ^max_bacth_size: 8', "did you mean 'max_batch_size'?"],
    ['^maxBatchSize: 8', "did you mean 'max_batch_size'?"],
    ['^inputs { }', "did you mean 'input'?"],
    ['input { ^shape: 1 }', "did you mean 'dims'?"],
    ['input { ^type: TYPE_FP32 }', "did you mean 'data_type'?"],
    ['^max_queue_delay_microseconds: 1', "it belongs in 'dynamic_batching' or"],
    ['input { ^max_batch_size: 1 }', 'it belongs in the top level'],
    ['input { data_type: ^FP32 }', 'did you mean TYPE_FP32?'],
    ['input { data_type: ^float32 }', 'did you mean TYPE_FP32?'],
    ['input { data_type: ^TYPE_BYTES }', 'did you mean TYPE_STRING?'],
    ['input { data_type: ^"TYPE_FP32" }', 'leave out the quotes'],
    ['instance_group { kind: ^gpu }', 'did you mean KIND_GPU?'],
    ['max_batch_size: ^"8"', 'leave out the quotes'],
    ['input { dims: [^None, 3] }', 'a size that varies is -1'],
    ['input { dims: [^−1] }', 'replace the dash with a hyphen'],
    ['name: ^“my model”', 'is a curly quote'],
    ['parameters { key: "a^” value { string_value: "b" } }', 'is a curly quote'],
    ['max_batch_size: ^${BATCH:-8}', 'fill in this placeholder'],
    ['backend: ^"${backend}"', 'fill in this placeholder'],
    ['\n^${extra_fields}\nname: "m"', 'fill in this placeholder'],
    ['max_batch_size: ^{{ batch }}', 'fill in this placeholder'],
    ['parameters { key: "a" value { string_value: ^"${a}" } }', `parameter 'a' is "\${a}", which the model gets`],
    ['^max_batch_size=8', "write ':' in place of '='"],
    ['max_batch_size ^= 8', "write ':' in place of '='"],
    ['^/* hello */', 'a comment starts with # or //'],
    ['input { name: ^"caf\uFFFD" }', 'save the file as UTF-8'],
    [`^${LFS}`, "run 'git lfs pull'"],
    ['ensemble { step { input_map { key: "a" value: "b" ^key: "c" } } }', 'give each pair its own braces'],
    ['ensemble { step { input_map [{ key: "a" }, { key: ^"a" }] } }', 'is mapped once'],
    ['optimization { graph { ^level: 3 } }', 'counts as 0'],
  ]) {
    expectAt(t, text, says)
  }
  t.notMatch(read('colour: 1').diagnostics[0].message, /did you mean/)
})

t.test('a backend that Consort lacks', async (t) => {
  for (const [text, backend] of [
    ...'tensorrt tensorrtllm dali openvino vllm'.split(' ').map((it) => [`backend: "${it}"`, it]),
    ['platform: "tensorrt_plan"', 'tensorrt'],
    ['default_model_filename: "pipeline.dali"', 'dali'],
  ]) {
    expectAt(t, `runtime: "hides nothing"\n^${text}`, `backend '${backend}' is not available.`)
  }
  t.same(read('backend: "python" default_model_filename: "model.pt"').diagnostics, [])
})

t.test('names and maps of an ensemble', async (t) => {
  const models = { a: signature({ pixels: {} }, { pooled: {} }), b: signature({ vector: {} }, { logits: {} }) }
  const clean = `platform: "ensemble" max_batch_size: 8 ${tensor('input', 'image')} ${tensor('output', 'scores')}
    ensemble_scheduling {
      ${step('a', 'pixels=image', 'pooled=features')}
      ${step('b', 'vector=features', 'logits=scores')}
    }`
  t.same(compile(clean, models).diagnostics, [])
  const entry = (key, value) => `key: "${key}" value: "${value}"`
  const swap = (key, value) => [entry(key, value), entry(value, key), `as in { ${entry(key, value)} }`]
  for (const [right, wrong, says] of [
    [entry('pixels', 'image'), entry('pixel', 'image'), "did you mean 'pixels'?"],
    [entry('pixels', 'image'), entry('pixels', 'IMAGE'), "did you mean 'image'?"],
    [entry('vector', 'features'), entry('vector', 'faetures'), "did you mean 'features'?"],
    [entry('logits', 'scores'), entry('logits', 'score'), "did you mean 'score'?"],
    swap('pixels', 'image'),
    swap('pooled', 'features'),
    swap('vector', 'features'),
    swap('logits', 'scores'),
  ]) {
    const errors = compile(clean.replace(right, wrong), models).diagnostics.filter(
      ({ severity }) => severity === 'error',
    )
    t.ok(
      errors.some(({ message, line, column }) => line && column && message.includes(says)),
      says,
      { errors },
    )
  }
  const short = `ensemble { ${step('a', 'image=pixels', 'pooled=y')} }`
  t.match(compile(short, models).diagnostics, [{ message: /are key and value swapped/ }])
})

t.test('capital booleans and invisible characters change nothing', async (t) => {
  const clean = `${tensor('input', 'x', '4', 'optional: true is_shape_tensor: false')} ${tensor('output', '“y”')} # it’s \${a}`
  const expected = complete(clean)
  t.same(expected.diagnostics, [])
  for (const text of [
    clean.replace('true', 'True').replace('false', 'False'),
    clean.replace('true', 'TRUE').replace('false', 'FALSE'),
    clean.replaceAll(' ', '\t'),
    clean.replaceAll(':', '\u200b:\u202f'),
  ]) {
    t.strictSame(complete(text), expected)
  }
})
