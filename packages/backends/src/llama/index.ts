export { installLlama, LLAMA_BUILDS, tryLlamaEngine, type LlamaBuild } from './install.ts'
export { findLlamaEngine, LLAMA_FIX, LLAMA_VERSION } from './location.ts'
