// As much of opening a model as its files allow, with no worker, no library and none of its code.
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { leftToFarSide, type FileSignature, type ModelConfig } from '@consort/config'
import { decodeText } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import { topKStep } from './builtin/top-k.ts'
import { CPU } from './devices/device.ts'
import { readOnnxHeader } from './onnx/header.ts'
import { sessionOptions } from './onnx/options.ts'
import { executionSettings, ParameterError } from './parameters.ts'
import { environmentPath } from './python/environment.ts'
import type { ModelSource } from './sources.ts'

export interface Survey {
  readonly file?: FileSignature
  /** Why loading may give it another config than its files do. */
  readonly doubt?: string | undefined
  /** Whether it takes several requests in one call. */
  readonly runsBatches: boolean
  /** What opening it would throw, and which leaves its config as it is. */
  readonly problems: readonly unknown[]
  /** Throws what starting it would. */
  check?(config: ModelConfig): void
}

/** A class with no bases, which can only have the methods that its file shows. */
const PLAIN_CLASS = /^class\s+TritonPythonModel\s*(\(\s*(object)?\s*\))?\s*:/m

/** Throws if the model's file is of no use. */
export async function survey(model: ModelSource): Promise<Survey> {
  if (model.backend === 'onnxruntime') return surveyOnnx(model)
  if (model.remote) return surveyRemote(model.remote)
  if (model.builtIn) return surveyBuiltIn(model, model.builtIn)
  const problems = thrownBy(() => executionSettings(model.parameters))
  // A Python model may be a package.
  const code = await readFile(model.path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EISDIR') throw error
    return ''
  })
  if (model.backend === 'javascript') return { problems, runsBatches: code.includes('executeBatch') }

  const mayAmend = model.draft && (/\bauto_complete_config\b/.test(code) || !PLAIN_CLASS.test(code))
  return {
    problems: [...problems, ...thrownBy(() => checkEnvironment(model))],
    doubt: mayAmend ? 'its code may complete its config, in auto_complete_config' : undefined,
    // One that overlaps its executions mostly waits, and a batch would wait for its slowest request.
    runsBatches: !('max_concurrent_executions' in model.parameters),
  }
}

function surveyOnnx({ path, parameters, graphOptimizationLevel }: ModelSource): Survey {
  const problems = thrownBy(() => sessionOptions(CPU, { parameters, graphOptimizationLevel, defaultThreads: 1 }))
  const file = readOnnxHeader(path)
  if (!file) return { problems, runsBatches: true, doubt: `only ONNX Runtime can read its file's tensors` }
  const missing = file.weightFiles.map((name) => join(dirname(path), name)).filter((path) => !existsSync(path))
  if (missing[0]) {
    const others = missing.length > 1 ? `, and ${missing.length - 1} more are missing` : ''
    problems.push(new Error(`its weights are in ${missing[0]}, which does not exist${others}`))
  }
  return { file, problems, runsBatches: true }
}

/** Its key and certificates belong to the machine that will serve it, and the far side may have its own batcher. */
function surveyRemote({ draft, autoComplete }: NonNullable<ModelSource['remote']>): Survey {
  const left = autoComplete ? leftToFarSide(draft).map((field) => `'${field}'`) : []
  const doubt = left.length > 0 ? `it takes ${left.join(', ')} from the far side, which is not asked` : undefined
  return { problems: [], runsBatches: false, doubt }
}

async function surveyBuiltIn(
  { path }: ModelSource,
  { settings, labels }: NonNullable<ModelSource['builtIn']>,
): Promise<Survey> {
  const base = { problems: [], runsBatches: false }
  if (settings.kind === 'top_k') return { ...base, check: (config) => topKStep(settings, labels).check?.(config) }
  if (path === '') return base
  try {
    const { model } = JSON.parse(decodeText(await readFile(path))) as { model?: unknown }
    if (!model) throw new Error(`it has no 'model'`)
    return base
  } catch (error) {
    const problem = new Error(`${path} is not a tokenizer in Hugging Face's format: ${messageOf(error)}`)
    return { ...base, problems: [problem] }
  }
}

/** An environment outside the model's folder belongs to the machine that will serve it, which may be another. */
function checkEnvironment({ parameters: { EXECUTION_ENV_PATH: setting }, directory }: ModelSource): void {
  const path = setting && environmentPath(setting, directory)
  if (!path || relative(directory, path).startsWith('..') || existsSync(path)) return
  throw new ParameterError('EXECUTION_ENV_PATH', `cannot be used: ${path} does not exist`)
}

function thrownBy(task: () => unknown): unknown[] {
  try {
    task()
    return []
  } catch (error) {
    return [error]
  }
}
