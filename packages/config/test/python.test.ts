import { completeModel, draftJson } from '@consort/config'
import fc from 'fast-check'
import t from 'tap'
import { complete, draftFor, draftOf, expectDiagnostics, tensor } from './helpers.ts'

const PYTHON = { backend: 'python', modelFilename: 'model.py' }
const IO = `${tensor('input', 'x')} ${tensor('output', 'y')}`
const X = { name: 'x', data_type: 'TYPE_FP32', dims: [4] }

/** Completes `text` for a model that lays `changes` over the config that it is shown. */
function amended(text, changes) {
  const draft = draftFor('python', text)
  const shown = draftJson(draft, { ...PYTHON, placedGroups: draft.instanceGroups })
  return complete(text, { ...PYTHON, amended: { ...shown, ...changes } })
}

t.test('the backend and the platform', async (t) => {
  t.equal(draftOf('default_model_filename: "step.py"').backend, 'python')
  const { config } = complete(IO, PYTHON)
  t.has(config.json, { backend: 'python', platform: '', default_model_filename: 'model.py' })
  t.equal(config.platform, 'python')
})

t.test('a model is shown the final form, and changes nothing by returning it', async (t) => {
  const text = `max_batch_size: 4 ${tensor('input', 'x', '4', 'reshape { shape: [2, 2] }')} ${tensor('output', 'y')}
    dynamic_batching { max_queue_delay_microseconds: 18446744073709551615 }`
  const draft = draftFor('python', text)
  const plain = complete(text, PYTHON)
  t.strictSame(draftJson(draft, { ...PYTHON, placedGroups: draft.instanceGroups }), plain.config.json)
  t.strictSame(amended(text, {}), plain)
})

t.test('what a model may change', async (t) => {
  const { config, diagnostics } = amended('input { name: "x" reshape { shape: [2, 2] } } output { name: "y" }', {
    max_batch_size: 8n,
    input: [{ ...X, reshape: { shape: [2, 2] }, optional: true }],
    output: [{ name: 'y', data_type: 'TYPE_STRING', dims: [-1n] }],
    dynamic_batching: {},
    model_transaction_policy: { decoupled: true },
    name: 'other',
    parameters: 7,
  })
  t.strictSame(diagnostics, [])
  t.has(config, { name: 'm', maxBatchSize: 8, decoupled: true, batching: { preferredSizes: [8] } })
  t.strictSame(config.inputs, [{ name: 'x', datatype: 'FP32', dims: [4], reshape: [2, 2], optional: true }])
  t.has(config.outputs, [{ datatype: 'BYTES', dims: [-1] }])
  t.strictSame([config.json.parameters, config.json.input[0].format], [{}, 'FORMAT_NONE'])

  t.equal(amended(IO, { max_batch_size: 8 }).config.batching, undefined, 'no batcher is added unasked')
  const own = amended(`${IO} dynamic_batching { preferred_batch_size: 2 }`, { max_batch_size: 8, dynamic_batching: {} })
  t.strictSame(own.config.batching.preferredSizes, [2], "the file's batcher stays")
})

t.test('a Python model needs no inputs or outputs', async (t) => {
  for (const side of ['input', 'output']) t.strictSame(complete(tensor(side, 'x'), PYTHON).diagnostics, [])
  const { config, diagnostics } = complete(undefined, PYTHON)
  t.strictSame([config.inputs, config.outputs], [[], []])
  expectDiagnostics(t, 'neither', diagnostics, [{ severity: 'warning', says: "no 'input' and no 'output'" }])
})

t.test('what a model returns is checked', async (t) => {
  for (const [changes, says] of [
    [{ max_batch_size: -1 }, "after auto_complete_config, 'max_batch_size' must be 0 or more"],
    [{ max_batch_size: 1.5 }, "'max_batch_size' is malformed"],
    [{ max_batch_size: 2n ** 40n }, 'out of range'],
    [{ input: X }, 'expected array'],
    [{ input: [X, X] }, 'is declared more than once'],
    [{ input: [{ ...X, data_type: 'FP32' }] }, 'unknown enum value: "FP32"'],
    [{ input: [{ ...X, data_type: 99 }] }, "unknown 'data_type' 99"],
    [{ input: [{ ...X, dims: [] }] }, "must specify 'dims'"],
    [{ input: [{ ...X, dims: [2n ** 60n] }] }, 'each size must be'],
    [{ input: [{ ...X, shape: [4] }] }, 'unknown field: "shape"'],
    [{ input: [{ ...X, is_shape_tensor: true }] }, 'is not supported'],
    [{ output: [{ ...X, label_filename: '../labels' }] }, "inside the model's folder"],
    [{ dynamic_batching: { preferred_batch_size: [2] } }, 'which is 0, but has 2'],
    [{ dynamic_batching: { priority_levels: 2 } }, "'default_priority_level' must be"],
    [{ model_transaction_policy: { decoupled: 'yes' } }, 'expected boolean'],
  ]) {
    const { config, diagnostics } = amended(IO, changes)
    expectDiagnostics(t, says, diagnostics, [{ says }])
    t.equal(config, undefined)
  }
})

t.test('a blank that nothing fills is an error, for every version', async (t) => {
  const draft = draftFor('python', 'input { name: "x" dims: 4 }')
  for (const version of ['1', '2']) {
    const { diagnostics } = completeModel(draft, { ...PYTHON, placedGroups: [] })
    expectDiagnostics(t, version, diagnostics, [{ says: "must specify 'data_type'", line: 1 }])
  }
})

t.test('whatever a model returns gives a config or an error', async (t) => {
  const keys = [...Object.keys(X), 'reshape', 'shape', 'decoupled', 'priority_queue_policy', 'timeout_action', '1']
  const junk = fc.anything({ key: fc.constantFrom(...keys), withBigInt: true, maxDepth: 3 })
  const fields = ['max_batch_size', 'input', 'output', 'dynamic_batching', 'model_transaction_policy']
  const returned = fc.oneof(junk, fc.dictionary(fc.constantFrom(...fields), junk))
  const property = fc.property(returned, (value) => {
    const { config, diagnostics } = complete(IO, { ...PYTHON, amended: value })
    return (config === undefined) === diagnostics.some(({ severity }) => severity === 'error')
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 500 }))
})
