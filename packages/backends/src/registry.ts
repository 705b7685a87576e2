import type { BackendDefinition } from './definition.ts'
import { IMAGE } from './image/definition.ts'
import { JAVASCRIPT } from './javascript/definition.ts'
import { ONNX } from './onnx/definition.ts'
import { POOL } from './pool/definition.ts'
import { PYTHON } from './python/definition.ts'
import { REMOTE } from './remote/definition.ts'
import { TOKENIZER } from './tokenizer/definition.ts'
import { TOP_K } from './top-k/definition.ts'

/** Where a config names no backend, the first whose file is there is chosen. */
export const BACKENDS: readonly BackendDefinition[] = [ONNX, PYTHON, JAVASCRIPT, TOKENIZER, IMAGE, POOL, TOP_K, REMOTE]

export function findBackend(name: string | undefined): BackendDefinition | undefined {
  return BACKENDS.find((backend) => backend.name === name)
}
