// Triton's backends that Consort lacks, and what to do with their models.

/** Each with the names of its model files. */
const FOREIGN_BACKENDS = new Map<string, RegExp>([
  ['tensorrt', /\.(plan|trt)$/],
  ['tensorrtllm', /^rank\d+\.engine$/],
  ['pytorch', /\.(pt|pt2|pth)$/],
  ['tensorflow', /\.(savedmodel|graphdef)$|^saved_model\.pb$/],
  ['dali', /\.dali$/],
  ['openvino', /^model\.xml$/],
  ['vllm', /^model\.json$/],
  ['fil', /^(xgboost\.(json|model|ubj)|model\.txt|checkpoint\.tl)$/],
])

export function isForeignBackend(backend: string): boolean {
  return FOREIGN_BACKENDS.has(backend)
}

export function foreignBackendOf(filename: string): string | undefined {
  return [...FOREIGN_BACKENDS].find(([, files]) => files.test(filename))?.[0]
}

export function lacksBackend(backend: string): string {
  return (
    `backend '${backend}' is not available. Export the model to ONNX, run it from a Python model, ` +
    `put a ${backend}/model.py for it in --backend-directory, or leave it on another server and reach it with backend 'remote'`
  )
}
