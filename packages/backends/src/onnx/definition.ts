import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { ConfigDraft } from '@consort/config'
import { cudaRuntime } from '../cuda/runtime.ts'
import type { BackendDefinition, LoaderContext, ModelLoad, OpenModel } from '../definition.ts'
import { openOnDevices, type Hosted } from '../device-host.ts'
import { readOnnxHeader, type OnnxHeader } from './header.ts'
import { onnxRuntimeFolder } from './location.ts'
import { sessionSettings } from './options.ts'
import type { OnnxSource } from './session.ts'

const LIBRARY = process.platform === 'darwin' ? 'libonnxruntime.1.dylib' : 'libonnxruntime.so.1'

export const ONNX: BackendDefinition = {
  name: 'onnxruntime',
  platform: 'onnxruntime_onnx',
  files: ['model.onnx'],
  fileInFolder: 'model.onnx',
  devices: 'cuda',
  cpuInstances: 2,
  isGuessed: true,
  isInTriton: true,
  joinsBatches: true,
  optimizes: true,

  check(message, report) {
    sessionSettings(message, report)
    if (!message.model_transaction_policy?.decoupled) return
    report.error(['model_transaction_policy'], 'an ONNX model gives one response, so it cannot be decoupled')
  },

  reach(draft, stored) {
    const optionsOf = (draft: ConfigDraft) => sessionSettings(draft.source.message).tensorrt ?? {}
    const name = Object.keys(optionsOf(draft)).find((name) => /path|cache|dump|table/.test(name))
    if (!name || (stored && isDeepStrictEqual(optionsOf(draft), optionsOf(stored)))) return undefined
    return `sets TensorRT's '${name}', which makes the server read or write files of its choosing`
  },

  weightFiles: (path) => (readOnnxHeader(path)?.weightFiles ?? []).map((name) => join(dirname(path), name)),

  async inspect({ path }) {
    const file = readOnnxHeader(path)
    if (!file) return { runsBatches: true, doubt: `only ONNX Runtime can read its file's tensors` }
    return { file, problems: missingWeights(path, file), runsBatches: !file.mixesRows }
  },

  createLoader: (context) => ({ open: (model) => openOnnx(model, context) }),
}

async function openOnnx(model: ModelLoad, { workers, cores }: LoaderContext): Promise<OpenModel> {
  const { draft, path } = model
  const header = readOnnxHeader(path)
  const [problem] = header ? missingWeights(path, header) : []
  if (problem) throw problem
  const source: Hosted['source'] = async (files, device): Promise<OnnxSource> => {
    const gpu = device.kind === 'gpu' ? device.id : undefined
    const library = join(onnxRuntimeFolder(), 'bin/napi-v6', process.platform, process.arch, LIBRARY)
    const weights: [string, string][] = []
    for (const name of header?.weightFiles ?? []) weights.push([name, await files.locate(join(dirname(path), name))])
    return {
      name: draft.name,
      library: (gpu !== undefined && cudaRuntime()?.library) || library,
      cores,
      gpu,
      path: await files.locate(path),
      weights,
      settings: sessionSettings(draft.source.message),
      header,
    }
  }
  // ONNX Runtime keeps a session's CUDA graphs with the thread that has captured them.
  const runsOnGpu = sessionSettings(draft.source.message).graphSizes ? 'pinned thread' : 'shared threads'
  const opened = await openOnDevices(model, { folder: 'onnx', runsOn: 'shared threads', runsOnGpu, source }, workers)
  return { ...opened, file: { ...opened.file!, mixesRows: header?.mixesRows ?? false } }
}

function missingWeights(path: string, { weightFiles }: OnnxHeader): Error[] {
  const missing = weightFiles.map((name) => join(dirname(path), name)).filter((path) => !existsSync(path))
  const others = missing.length > 1 ? `, and ${missing.length - 1} more are missing` : ''
  return missing[0] ? [new Error(`its weights are in ${missing[0]}, which does not exist${others}`)] : []
}
