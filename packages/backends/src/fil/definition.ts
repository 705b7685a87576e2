// Triton's backend for forests. Each file is run on the CPU by the library that wrote it.
import { extname } from 'node:path'
import { Parameters, type ConfigDraft, type ConfigMessage, type Report } from '@consort/config'
import type { ModelSource } from '../definition.ts'
import { defineAdapter, PROCESS_PARAMETERS } from '../python/based.ts'

const MODEL_TYPES = {
  xgboost_ubj: { file: 'xgboost.ubj', library: 'xgboost' },
  xgboost_json: { file: 'xgboost.json', library: 'xgboost' },
  xgboost: { file: 'xgboost.model', library: 'xgboost' },
  lightgbm: { file: 'model.txt', library: 'lightgbm' },
  treelite_checkpoint: { file: 'checkpoint.tl', library: 'treelite' },
}
type ModelType = keyof typeof MODEL_TYPES

const FILES = Object.values(MODEL_TYPES).map(({ file }) => file)
const PACKAGES = ['xgboost', 'lightgbm', 'treelite'].map((name) => ({ module: name, package: name }))
const TENSORS = { input: ['input__0'], output: ['output__0', 'treeshap_output'] }
const MAX_THREADS = 1024
/** Those listed here tune FIL, and NVIDIA's examples put them in most configs. */
const ACCEPTED = [
  ...PROCESS_PARAMETERS,
  ...['algo', 'layout', 'storage_type', 'blocks_per_sm', 'threads_per_tree', 'chunk_size'],
  ...['use_experimental_optimizations', 'xgboost_allow_unknown_field'],
]

export const FIL = defineAdapter({
  name: 'fil',
  files: FILES,
  devices: 'cpu',
  isGuessed: 'by name',
  isInTriton: true,
  squeezesOutputs: true,
  takesGpuTensors: () => false,
  packages: PACKAGES,
  requirements: (model) => PACKAGES.filter(({ module }) => module === libraryOf(model)),
  environment: (threads) => ({ OMP_NUM_THREADS: String(threads), OMP_WAIT_POLICY: 'PASSIVE' }),

  filesFor(draft) {
    const { modelType } = settingsOf(draft)
    return modelType ? [MODEL_TYPES[modelType].file] : FILES
  },

  check(message, report) {
    const parameters = new Parameters(message.parameters)
    readSettings(parameters)
    for (const name of ACCEPTED) parameters.text(name)
    parameters.report(report, 'a forest', 'are warnings')
    checkTensors(message, report)
  },

  settings: (model) => ({ ...settingsOf(model.draft), library: libraryOf(model) }),
})

function settingsOf(draft: ConfigDraft) {
  return readSettings(new Parameters(draft.source.message.parameters))
}

function readSettings(parameters: Parameters) {
  const [olderFlag, flag] = [parameters.flag('output_class'), parameters.flag('is_classifier')]
  return {
    modelType: parameters.choice('model_type', Object.keys(MODEL_TYPES) as ModelType[]),
    isClassifier: olderFlag ?? flag ?? false,
    predictsProbabilities: parameters.flag('predict_proba') ?? false,
    threshold: parameters.number('threshold', 'a number', () => true) ?? 0.5,
    threads: parameters.count('cpu_nthread', -1, MAX_THREADS) ?? 0,
  }
}

/** With no `model_type`, the file's extension tells. */
function libraryOf({ draft, path }: ModelSource): string {
  const { modelType } = settingsOf(draft)
  if (modelType) return MODEL_TYPES[modelType].library
  return Object.values(MODEL_TYPES).find(({ file }) => extname(file) === extname(path))?.library ?? 'xgboost'
}

function checkTensors(message: ConfigMessage, report: Report): void {
  for (const side of ['input', 'output'] as const) {
    message[side].forEach(({ name, data_type: type }, index) => {
      const fail = (field: string, text: string) =>
        report.error([side, index, field], `${side} '${name}' ${text}`, { tensor: name })
      if (!TENSORS[side].includes(name)) fail('name', `of a forest must be named '${TENSORS[side].join("' or '")}'`)
      if (type !== 'TYPE_FP32') fail('data_type', `of a forest must be TYPE_FP32, but is ${type}`)
    })
  }
}
