import { onnxRuntimeFix } from '@consort/backends'
import { REINSTALL, type Finding } from './finding.ts'
import type { Ask } from './prober.ts'

export async function examineOnnxRuntime(ask: Ask): Promise<Finding> {
  const [name, fix] = ['ONNX Runtime', onnxRuntimeFix()]
  const { works, text } = await ask('onnx')
  return works
    ? { name, status: 'ok', detail: text }
    : { name, status: 'failed', detail: text.replace(`: ${fix}`, ''), fix }
}

const OPTIONAL = [
  ['Tokenizers', 'tokenizer', 'tokenizer steps'],
  ['Images', 'images', 'image steps'],
  ['TypeScript', 'typescript', 'TypeScript models'],
] as const

/** Each has a native library, which only one kind of model needs. */
export function examineLibraries(ask: Ask): Promise<Finding>[] {
  return OPTIONAL.map(async ([name, probe, users]): Promise<Finding> => {
    const { works, text } = await ask(probe)
    if (works) return { name, status: 'ok', detail: text }
    return { name, status: 'warning', detail: `${users} cannot run: ${text.split('\n')[0]}`, fix: REINSTALL }
  })
}
