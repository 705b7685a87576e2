import { findLlamaEngine, LLAMA_FIX, LLAMA_VERSION, tryLlamaEngine } from '@consort/backends'
import type { Finding } from './finding.ts'

export async function examineLlama(): Promise<Finding> {
  const [name, engine] = ['llama.cpp', findLlamaEngine()]
  const problem = engine ? await tryLlamaEngine(engine) : 'it is not installed'
  if (problem) return { name, status: 'warning', detail: `GGUF models cannot run: ${problem}`, fix: LLAMA_FIX }
  const cuda = engine?.hasCuda ? '; its build for CUDA is installed, and was not tried' : ''
  return { name, status: 'ok', detail: `loaded node-llama-cpp ${LLAMA_VERSION} for the CPU${cuda}` }
}
