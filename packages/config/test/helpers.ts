import assert from 'node:assert'
import { compileEnsemble, completeModel, formatDiagnostic, readConfig, withBackend } from '@consort/config'
import { BACKENDS, findBackend } from '../../backends/dist/index.js'

export const read = (text, model = 'm') => readConfig({ model, file: `${model}/config.pbtxt`, text }, BACKENDS)

export function draftOf(text, model = 'm') {
  const { draft, diagnostics } = read(text, model)
  assert(draft, diagnostics.map(formatDiagnostic).join('\n'))
  return draft
}

/** A draft whose backend is `backend`, unless its text names another. */
export const draftFor = (backend, text) => withBackend(draftOf(text), findBackend(backend)).draft

export function complete(text, { backend = 'javascript', ...facts } = {}) {
  const draft = draftFor(backend, text)
  const defaults = { modelFilename: 'model.js', autoComplete: true, defaultMaxBatchSize: 4 }
  return completeModel(draft, { ...defaults, placedGroups: draft.instanceGroups, ...facts })
}

/** Reads and compiles an ensemble. `models` holds signatures, or reasons for failing, by `name` or `name:version`. */
export function compile(text, models) {
  const { draft, diagnostics } = read(text)
  if (!draft) return { config: undefined, plan: undefined, diagnostics }
  const compiled = compileEnsemble(draft, (name, version) => {
    const model = version === -1 ? (models[name] ?? 'unknown') : (models[`${name}:${version}`] ?? 'no-such-version')
    return typeof model === 'string' ? { found: false, why: model } : { found: true, signature: { name, ...model } }
  })
  return { ...compiled, diagnostics: [...diagnostics, ...compiled.diagnostics] }
}

export const tensor = (side, name, dims = '4', rest = '') =>
  `${side} { name: "${name}" data_type: TYPE_FP32 dims: [${dims}] ${rest} }`

/** One line, from maps written as `key=value key=value`. */
export function step(model, inputs, outputs, rest = '') {
  const entries = (map, pairs) =>
    (pairs.match(/\S+/g) ?? []).map((pair) => pair.replace(/(.*)=(.*)/, `${map} { key: "$1" value: "$2" }`)).join(' ')
  return `step { model_name: "${model}" ${entries('input_map', inputs)} ${entries('output_map', outputs)} ${rest} }`
}

/** Tensors are FP32 [4] unless they say otherwise. */
export function signature(inputs, outputs, rest = {}) {
  const specs = (tensors) =>
    Object.entries(tensors).map(([name, spec]) => ({ name, datatype: 'FP32', dims: [4], optional: false, ...spec }))
  return { maxBatchSize: 8, decoupled: false, inputs: specs(inputs), outputs: specs(outputs), ...rest }
}

/** Expects exactly these diagnostics, errors unless they say otherwise, each with a message that holds `says`. */
export function expectDiagnostics(t, name, diagnostics, expected) {
  const actual = diagnostics.map((found, index) => {
    const { says = '', ...fields } = expected[index] ?? {}
    const shown = Object.fromEntries(['severity', ...Object.keys(fields)].map((key) => [key, found[key]]))
    return { ...shown, says: says && found.message.includes(says) ? says : found.message }
  })
  t.strictSame(
    actual,
    expected.map((wanted) => ({ severity: 'error', ...wanted })),
    name,
  )
  for (const { step, tensor, message } of diagnostics) {
    if (step) assert(message.includes(`step ${step}`), `no step in: ${message}`)
    if (tensor) assert(message.includes(`'${tensor}'`), `no tensor in: ${message}`)
  }
}
