// Models as data, and as the folders that both servers read.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { typeAndDims } from '../../generate/text.ts'

export const port = (name, datatype = 'FP32', dims = [4], extra = '') => ({ name, datatype, dims, extra })
export const optional = (name, datatype?, dims?) => ({ ...port(name, datatype, dims), optional: true })
/** The maps go from the step's names to the ensemble's. */
export const step = (model, inputs, outputs, version = -1) => ({ model, version, inputs, outputs })

/** A model with `steps` is an ensemble, and any other `does` one of the things in model.py. */
export function configOf({ maxBatch, inputs, outputs, steps, does, extra = '' }) {
  const declare = (kind) => (each) =>
    `${kind} { name: "${each.name}" ${typeAndDims(each.datatype, each.dims)} ${each.optional ? 'optional: true' : ''} ${each.extra} }`
  const map = (kind, names) =>
    Object.entries(names).map(([key, value]) => `${kind} { key: "${key}" value: "${value}" }`)
  const stepOf = ({ model, version, inputs, outputs }) =>
    `step { model_name: "${model}" model_version: ${version} ${[...map('input_map', inputs), ...map('output_map', outputs)].join(' ')} }`
  const kind = steps
    ? ['platform: "ensemble"', 'ensemble_scheduling {', ...steps.map(stepOf), '}']
    : [
        'backend: "python"',
        'instance_group { kind: KIND_CPU }',
        `parameters { key: "does" value { string_value: "${does}" } }`,
      ]
  const ports = [...inputs.map(declare('input')), ...outputs.map(declare('output'))]
  return [`max_batch_size: ${maxBatch}`, ...ports, ...kind, extra].join('\n')
}

export function writeModels(repository, models) {
  for (const [name, model] of Object.entries(models)) {
    const folder = join(repository, name)
    for (const version of model.versions ?? [1]) {
      mkdirSync(join(folder, `${version}`), { recursive: true })
      if (model.does) copyFileSync(new URL('model.py', import.meta.url), join(folder, `${version}/model.py`))
    }
    const files = { 'config.pbtxt': configOf(model), ...model.files }
    for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text)
  }
}
