import { onnxRuntimeFix } from '@consort/backends'
import type { Finding } from './finding.ts'
import { convolution, IMAGE, TOKENIZER, tryModel, TYPESCRIPT } from './trials.ts'

export async function examineOnnxRuntime(): Promise<Finding> {
  const [name, fix, problem] = ['ONNX Runtime', onnxRuntimeFix(), await tryModel(convolution())]
  if (!problem) return { name, status: 'ok', detail: 'ran a convolution' }
  return { name, status: 'failed', detail: problem.replace(`: ${fix}`, ''), fix }
}

const OPTIONAL = [
  ['Tokenizers', TOKENIZER, 'tokenizer steps', 'encoded a text'],
  ['Images', IMAGE, 'image steps', 'decoded an image'],
  ['TypeScript', TYPESCRIPT, 'TypeScript models', 'ran a model'],
] as const

/** Each has a native library, which only one kind of model needs. */
export function examineLibraries(): Promise<Finding>[] {
  return OPTIONAL.map(async ([name, trial, users, detail]): Promise<Finding> => {
    const problem = await tryModel(trial)
    if (!problem) return { name, status: 'ok', detail }
    const fix = 'install Consort again on this machine, with its optional dependencies'
    return { name, status: 'warning', detail: `${users} cannot run: ${problem.split('\n')[0]}`, fix }
  })
}
