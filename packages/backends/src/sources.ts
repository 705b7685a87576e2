// For each backend: what kind of runner a model needs, and what each of its instances is told.
import { fileURLToPath } from 'node:url'
import type { ConfigDraft } from '@consort/config'
import type { ConfigJson } from '@consort/protocol'
import type { BuiltInSource } from './builtin/instance.ts'
import type { PlacedInstance } from './devices/placement.ts'
import type { JavaScriptSource } from './javascript/instance.ts'
import type { OnnxSource } from './onnx/instance.ts'
import { sessionOptions } from './onnx/options.ts'
import type { ConfigParameters } from './parameters.ts'
import { threadKind } from './pool/thread.ts'
import type { PythonSource } from './python/runner.ts'
import { WORKER_FOLDER } from './worker-folder.ts'

/** The files that each backend looks for in a version's folder, in order. */
export const MODEL_FILES = {
  onnxruntime: ['model.onnx'],
  python: ['model.py'],
  javascript: ['model.js', 'model.mjs', 'model.ts'],
  tokenizer: ['tokenizer.json'],
  image: [],
  pool: [],
  top_k: [],
  remote: [],
} as const

export type BackendName = keyof typeof MODEL_FILES

export interface ModelSource {
  readonly backend: BackendName
  readonly name: string
  readonly version: number
  /** The model's folder, and its file in the version's. */
  readonly directory: string
  readonly path: string
  /** Of an ONNX model's file and any weights beside it, or of a tokenizer's file. */
  readonly sizeBytes: number
  readonly instances: readonly PlacedInstance[]
  /** Whether each instance is to be addressed by itself, since sequences keep their state in it. */
  readonly isStateful: boolean
  /** Gives up the load, by ending the workers that are the model's alone. */
  readonly signal?: AbortSignal | undefined
  readonly parameters: ConfigParameters
  readonly graphOptimizationLevel: number
  /** The config so far, for a model whose code may complete it. */
  readonly draft: ConfigJson | undefined
  readonly builtIn?: Omit<BuiltInSource, 'budgetBytes'> | undefined
  readonly remote?: { readonly draft: ConfigDraft; readonly autoComplete: boolean } | undefined
}

export const ONNX = threadKind('onnxruntime', new URL('onnx-worker.js', WORKER_FOLDER), false)
export const JAVASCRIPT = threadKind('javascript', new URL('javascript-worker.js', WORKER_FOLDER), true)
// The bundle keeps this at the same place relative to this file.
export const PYTHON_SCRIPT = fileURLToPath(new URL('../python/consort_host/__main__.py', import.meta.url))

/** Up to this size, a session on every shared worker costs little memory. */
export const SMALL_MODEL_BYTES = 4 * 2 ** 20
/** Merging keeps a model's file in memory and its weights a second time, to save microseconds. */
const MERGED_MODEL_BYTES = 256 * 2 ** 10

export function sourceOf(
  model: ModelSource,
  instance: PlacedInstance,
  { cores, mayMerge, budgetBytes }: { cores: number; mayMerge: boolean; budgetBytes: number },
): unknown {
  const { name, version, directory, path, sizeBytes, parameters, graphOptimizationLevel, draft } = model
  const { device } = instance
  switch (model.backend) {
    case 'python':
      return { name, version, path, directory, instance, draft } satisfies PythonSource
    case 'javascript':
      return { name, version, path, parameters, instanceName: instance.name, device } satisfies JavaScriptSource
    case 'onnxruntime': {
      const defaultThreads = threadsOf(model, instance, cores)
      const options = sessionOptions(device, { parameters, graphOptimizationLevel, defaultThreads })
      return { path, options, mayMerge: mayMerge && sizeBytes <= MERGED_MODEL_BYTES } satisfies OnnxSource
    }
    default:
      return { ...model.builtIn!, budgetBytes } satisfies BuiltInSource
  }
}

/**
 * Pools that each have all the cores fight over them under load. A lone request goes to a model's first instance, so only
 * that one needs them all. A sequence may have any instance.
 */
function threadsOf(model: ModelSource, instance: PlacedInstance, cores: number): number {
  if (model.sizeBytes <= SMALL_MODEL_BYTES || instance.device.kind !== 'cpu') return 1
  const onCpu = model.instances.filter(({ device }) => device.kind === 'cpu')
  return model.isStateful || instance === onCpu[0] ? cores : Math.ceil(cores / onCpu.length)
}
