import { readdir, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { ConfigDraft } from '@consort/config'
import type { BackendDefinition } from './definition.ts'
import { FIL } from './fil/definition.ts'
import { IMAGE } from './image/definition.ts'
import { JAVASCRIPT } from './javascript/definition.ts'
import { LLAMA } from './llama/definition.ts'
import { ONNX } from './onnx/definition.ts'
import { POOL } from './pool/definition.ts'
import { pythonBased } from './python/based.ts'
import { PYTHON } from './python/definition.ts'
import { PYTORCH } from './pytorch/definition.ts'
import { REMOTE } from './remote/definition.ts'
import { TENSORFLOW } from './tensorflow/definition.ts'
import { TOKENIZER } from './tokenizer/definition.ts'
import { TOP_K } from './top-k/definition.ts'

/** Where a config names no backend, the first whose file is there is chosen. */
export const BACKENDS: readonly BackendDefinition[] = [
  ONNX,
  PYTHON,
  JAVASCRIPT,
  PYTORCH,
  TENSORFLOW,
  FIL,
  LLAMA,
  TOKENIZER,
  IMAGE,
  POOL,
  TOP_K,
  REMOTE,
]

export function findBackend(name: string): BackendDefinition | undefined {
  return BACKENDS.find((backend) => backend.name === name)
}

/** The built-in backends, and one for each `NAME/model.py` in `directory` that has none of their names. */
export async function backendsWith(directory: string | undefined): Promise<readonly BackendDefinition[]> {
  const backends = [...BACKENDS]
  // Triton's own folder of backends is often named where there is none.
  for (const name of directory === undefined ? [] : await readdir(directory).catch(() => [])) {
    const script = resolve(directory!, name, 'model.py')
    const isThere = (await stat(script).catch(() => undefined))?.isFile()
    if (isThere && !findBackend(name) && name !== 'ensemble') backends.push(pythonBased(name, script))
  }
  return backends
}

/** Undefined unless its config names a backend that there is. */
export function backendOfDraft(draft: ConfigDraft): BackendDefinition | undefined {
  return draft.source.rules as BackendDefinition | undefined
}
