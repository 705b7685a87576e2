// What a version's config and folder hold that will not do what its author expects.
import { ONNX_PARAMETERS, type BackendName } from '@consort/backends'
import { didYouMean, type ConfigDraft, type Diagnostic } from '@consort/config'
import { checkPointers } from './lfs-pointers.ts'

/** Throws a LoadProblem if a file that the model needs is a Git LFS pointer. */
export async function modelWarnings(
  draft: ConfigDraft,
  backend: BackendName,
  modelFile: string,
  versionDirectory: string,
): Promise<Diagnostic[]> {
  const isOnnx = backend === 'onnxruntime'
  const pointers = await checkPointers(modelFile, isOnnx, versionDirectory)
  const warnings = pointers.map((message) => draft.diagnostic('warning', message, [], { code: 'lfs-pointer' }))
  // Other backends hand every parameter to the model's code.
  for (const name of isOnnx ? Object.keys(draft.parameters) : []) {
    if (ONNX_PARAMETERS.includes(name)) continue
    const message = `parameter '${name}' has no effect on an ONNX model${didYouMean(name, ONNX_PARAMETERS)}`
    warnings.push(draft.diagnostic('warning', message, ['parameters', name], { code: 'no-effect' }))
  }
  if (!isOnnx && draft.graphOptimizationLevel !== 0) {
    const message = `'optimization.graph' has no effect on a ${backend} model`
    warnings.push(draft.diagnostic('warning', message, ['optimization', 'graph'], { code: 'no-effect' }))
  }
  return warnings
}
