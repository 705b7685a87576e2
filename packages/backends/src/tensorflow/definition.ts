import { statSync } from 'node:fs'
import { basename, extname } from 'node:path'
import { Parameters } from '@consort/config'
import type { ModelSource } from '../definition.ts'
import { findSharedFile } from '../files.ts'
import { defineAdapter, PROCESS_PARAMETERS } from '../python/based.ts'

const [SAVED_MODEL, GRAPH_DEF] = ['tensorflow_savedmodel', 'tensorflow_graphdef']
const FILES = new Map([
  [SAVED_MODEL, ['model.savedmodel', 'saved_model.pb']],
  [GRAPH_DEF, ['model.graphdef']],
])
const ANY_FILES = [...FILES.values()].flat()
const MAX_THREADS = 1024
/** Each instance has a process, and so its session has its own threads. */
const ACCEPTED = [...PROCESS_PARAMETERS, 'TF_USE_PER_SESSION_THREADS']

export const TENSORFLOW = defineAdapter({
  name: 'tensorflow',
  platform: SAVED_MODEL,
  files: ANY_FILES,
  isInTriton: true,
  completesBatching: true,
  packages: [{ module: 'tensorflow', package: 'tensorflow' }],
  takesGpuTensors: ({ device }) => device.kind === 'gpu',

  environment: (threads) => ({
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: String(threads),
    OMP_NUM_THREADS: String(threads),
    OMP_WAIT_POLICY: 'PASSIVE',
    TF_FORCE_GPU_ALLOW_GROWTH: 'true',
    // TensorFlow logs errors as it starts on a sound machine, and a real failure is also an exception.
    TF_CPP_MIN_LOG_LEVEL: '3',
  }),

  filesFor: (draft) => FILES.get(draft.source.message.platform) ?? ANY_FILES,

  complete(message) {
    const { platform, default_model_filename: filename } = message
    return !platform && extname(filename) === '.graphdef' ? { ...message, platform: GRAPH_DEF } : message
  },

  check(message, report) {
    const parameters = new Parameters(message.parameters)
    readSettings(parameters)
    for (const name of ACCEPTED) parameters.text(name)
    parameters.report(report, 'a TensorFlow model', 'are warnings')
  },

  settings: (model, { kind, device, mayUseCpu = false }) => ({
    ...readSettings(new Parameters(model.draft.source.message.parameters)),
    isGraphDef: isGraphDef(model),
    gpu: device.kind === 'gpu' ? device.id : null,
    mayUseCpu,
    placesItself: kind === 'MODEL',
  }),

  async inspect(model) {
    const { initOpsFile } = readSettings(new Parameters(model.draft.source.message.parameters))
    const field = ['parameters', 'TF_INIT_OPS_FILE']
    if (initOpsFile) await findSharedFile(model.directory, model.version, initOpsFile, field)
    return isGraphDef(model) ? {} : { doubt: 'only TensorFlow can read its signature' }
  },
})

function readSettings(parameters: Parameters) {
  return {
    tag: parameters.text('TF_GRAPH_TAG') || 'serve',
    signature: parameters.text('TF_SIGNATURE_DEF') ?? '',
    intraThreads: parameters.count('TF_NUM_INTRA_THREADS', 0, MAX_THREADS) ?? 0,
    interThreads: parameters.count('TF_NUM_INTER_THREADS', 0, MAX_THREADS) ?? 0,
    initOpsFile: parameters.filename('TF_INIT_OPS_FILE') ?? '',
  }
}

function isGraphDef({ draft, path }: ModelSource): boolean {
  const { platform } = draft.source.message
  if (FILES.has(platform)) return platform === GRAPH_DEF
  return basename(path) !== 'saved_model.pb' && !statSync(path).isDirectory()
}
