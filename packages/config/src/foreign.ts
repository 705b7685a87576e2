// Triton's backends that Consort lacks, and what to do with their models.

/** Each with the names of its model files. */
const FOREIGN_BACKENDS = new Map<string, RegExp>([
  ['tensorrt', /\.(plan|trt)$/],
  ['tensorrtllm', /^rank\d+\.engine$/],
  ['dali', /\.dali$/],
  ['openvino', /^model\.xml$/],
  ['vllm', /^model\.json$/],
])

export function isForeignBackend(backend: string): boolean {
  return FOREIGN_BACKENDS.has(backend)
}

export function foreignBackendOf(filename: string): string | undefined {
  return [...FOREIGN_BACKENDS].find(([, files]) => files.test(filename))?.[0]
}

/** Its tensors are read from the other server, and it needs no version folder. */
const REMOTE_CONFIG = 'backend: "remote" parameters { key: "addresses" value { string_value: "triton:8000" } }'
const OPENAI_CONFIG =
  'backend: "remote" parameters { key: "protocol" value { string_value: "openai_chat" } } ' +
  'parameters { key: "addresses" value { string_value: "vllm:8000" } }'
const VLLM_CONFIG = 'backend: "vllm" instance_group { count: 1 kind: KIND_MODEL }'

export function lacksBackend(backend: string): string {
  const lead = `backend '${backend}' is not available.`
  const remote = `on Triton, and write this as its whole config here, with Triton's address: \`${REMOTE_CONFIG}\``
  if (backend === 'tensorrt') return `${lead} Leave the plan ${remote}`
  if (backend === 'vllm') {
    return (
      `${lead} Backend 'llama' has the same tensors: put the model's GGUF file at 1/model.gguf, and run ` +
      `\`consort install-llama\`. Or run the model with vLLM's own server, and write this as its whole config here, with that server's ` +
      `address: \`${OPENAI_CONFIG}\`. ` +
      `Or use Triton's backend, which is written in Python: copy the src folder of triton-inference-server/vllm_backend to ` +
      `DIR/vllm, run \`pip install vllm\`, start with --backend-directory DIR, and write this config: \`${VLLM_CONFIG}\``
    )
  }
  return (
    `${lead} Export the model to ONNX, run it from a Python model, or put a ${backend}/model.py for it in ` +
    `--backend-directory. Or leave it ${remote}`
  )
}
