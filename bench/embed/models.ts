// Text in, a vector out: a tokenizer, all-MiniLM-L6-v2 and pooling, with the weights of the examples.
import { symlinkSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { SOURCES } from '../../scripts/examples/catalog.ts'
import { ensembleConfig, modelConfig, writeModel } from '../../scripts/generate.ts'
import { fromRoot } from '../servers.ts'
import type { Models } from '../workloads.ts'

export const MODEL_FILE = fromRoot(`.cache/downloads/${SOURCES.minilm.sha256}`)
export const TOKENIZER_FILE = fromRoot(`.cache/downloads/${SOURCES.minilmTokenizer.sha256}`)
export const WIDTH = 384

const IDS = ['input_ids', 'attention_mask', 'token_type_ids']
const ids = (name: string) => ({ name, datatype: 'INT64', dims: [-1] }) as const
const vectors = (name: string) => ({ name, datatype: 'FP32', dims: [-1, WIDTH] }) as const
const TEXT = { name: 'text', datatype: 'BYTES', dims: [1] } as const
const EMBEDDING = { name: 'embedding', datatype: 'FP32', dims: [WIDTH] } as const
const maxBatchSize = 32

const TOKENIZER = `import os

import numpy as np
import triton_python_backend_utils as pb_utils
from tokenizers import Tokenizer


class TritonPythonModel:
    def initialize(self, args):
        self.tokenizer = Tokenizer.from_file(os.path.join(os.path.dirname(__file__), "tokenizer.json"))
        self.tokenizer.enable_padding()

    def execute(self, requests):
        responses = []
        for request in requests:
            texts = pb_utils.get_input_tensor_by_name(request, "text").as_numpy()[:, 0]
            rows = self.tokenizer.encode_batch([text.decode() for text in texts])
            fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
            arrays = {name: np.array([getattr(row, field) for row in rows], np.int64) for name, field in fields.items()}
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor(*each) for each in arrays.items()]))
        return responses
`

const POOLING = `import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        responses = []
        for request in requests:
            vectors = pb_utils.get_input_tensor_by_name(request, "token_vectors").as_numpy()
            mask = pb_utils.get_input_tensor_by_name(request, "attention_mask").as_numpy()
            total = (vectors * mask[:, :, None].astype(np.float32)).sum(axis=1)
            embedding = total / np.linalg.norm(total, axis=1, keepdims=True)
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("embedding", embedding)]))
        return responses
`

export interface Embedder extends Models {
  /** How many sentences the bare loop runs at once, if the load has that many. */
  readonly floorBatchSize: number
}

function embedder(name: string, steps: 'python' | 'built-in', scheduling: string, floorBatchSize: number): Embedder {
  const [tokenizer, minilm, pooling] = [`${name}_tokenizer`, `${name}_minilm`, `${name}_pooling`]
  const same = (names: readonly string[]) => Object.fromEntries(names.map((each) => [each, each]))
  const pooled = [vectors('token_vectors'), ids('attention_mask')]
  const wiring = [
    { model: tokenizer, inputs: same(['text']), outputs: same(IDS) },
    { model: minilm, inputs: same(IDS), outputs: { last_hidden_state: 'token_vectors' } },
    { model: pooling, inputs: same(pooled.map((input) => input.name)), outputs: same(['embedding']) },
  ]
  return {
    name,
    floorBatchSize,
    write(repository) {
      type Tensors = Pick<Parameters<typeof modelConfig>[0], 'inputs' | 'outputs'>
      const writeStep = (model: string, builtIn: string, source: string, tensors: Tensors) => {
        const config = modelConfig({ backend: steps === 'python' ? steps : builtIn, maxBatchSize, ...tensors })
        return writeModel(repository, model, config, steps === 'python' ? { '1/model.py': source } : { '1/': '' })
      }
      const folder = writeStep(tokenizer, 'tokenizer', TOKENIZER, { inputs: [TEXT], outputs: IDS.map(ids) })
      symlinkSync(TOKENIZER_FILE, join(folder, '1/tokenizer.json'))
      writeStep(pooling, 'pool', POOLING, { inputs: pooled, outputs: [EMBEDDING] })
      const model = { maxBatchSize, inputs: IDS.map(ids), outputs: [vectors('last_hidden_state')], extra: scheduling }
      symlinkSync(MODEL_FILE, join(writeModel(repository, minilm, modelConfig(model), { '1/': '' }), '1/model.onnx'))
      const ensemble = ensembleConfig({ maxBatchSize, inputs: [TEXT], outputs: [EMBEDDING], steps: wiring })
      writeModel(repository, name, ensemble, { '1/': '' })
    },
  }
}

/**
 * On a CPU a padded token costs as much as a real one, and cores do more apart than together. On two cores, a
 * `max_padding` of 0.04, 0.2 or 0.35 was slower.
 */
const BEST = `instance_group { count: ${availableParallelism()} kind: KIND_CPU }
parameters { key: "intra_op_thread_count" value { string_value: "1" } }
dynamic_batching {
  ${IDS.map((name) => `pad { input: "${name}" value: 0 }`).join('\n  ')}
  trim { output: "last_hidden_state" like: "input_ids" }
  max_padding: 0.1
}`

export const EMBEDDERS = [
  embedder('embed', 'python', 'dynamic_batching {}', 1),
  embedder('embed-best', 'built-in', BEST, 8),
]
