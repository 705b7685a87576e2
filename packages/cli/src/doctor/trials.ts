// Small models that each use one dependency. They run in hosts, so a library that crashes is only a finding.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { CONVOLUTION_MODEL } from '@consort/backends'
import { Consort, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { messageOf, type TensorLike } from '@consort/tensor'

const TIMEOUT_MS = 120_000

export interface Trial {
  readonly config: string
  readonly files: Readonly<Record<string, string | Uint8Array>>
  readonly inputs: Record<string, TensorLike>
  /** The values of its first output. */
  readonly expected: readonly number[]
}

/** On a GPU, nothing less than a convolution loads cuDNN. */
export function convolution(gpu?: number): Trial {
  const device = gpu === undefined ? 'kind: KIND_CPU' : `kind: KIND_GPU gpus: [${gpu}]`
  const inputs = {
    X: { shape: [1, 1, 3, 3], data: [1, 2, 3, 4, 5, 6, 7, 8, 9] },
    W: { shape: [1, 1, 2, 2], data: [1, 2, 3, 4] },
  }
  const config = `backend: "onnxruntime" max_batch_size: 0 instance_group { count: 1 ${device} }`
  return { config, files: { 'model.onnx': CONVOLUTION_MODEL }, inputs, expected: [37, 47, 67, 77] }
}

function identity(backend: string, files: Trial['files']): Trial {
  const tensor = (name: string) => `{ name: "${name}" data_type: TYPE_FP32 dims: [1] }`
  const config = `backend: "${backend}" input ${tensor('X')} output ${tensor('Y')}`
  return { config, files, inputs: { X: { shape: [1], data: [7] } }, expected: [7] }
}

export const PYTHON = identity('python', {
  'model.py': `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", each.inputs()[0].as_numpy())]) for each in requests]`,
})

export const TYPESCRIPT = identity('javascript', {
  'model.ts': 'export const execute = ({ inputs }: { inputs: { X: unknown } }) => ({ Y: inputs.X })',
})

export const TOKENIZER: Trial = {
  config: 'backend: "tokenizer"',
  files: {
    'tokenizer.json': '{ "model": { "type": "WordLevel", "vocab": { "no": 0, "yes": 1 }, "unk_token": "no" } }',
  },
  inputs: { text: { shape: [1, 1], data: ['yes'] } },
  expected: [1],
}

/** A PNG file of one red pixel. */
const RED = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVQI12P4z8AAAAMBAQAY3Y2wAAAAAElFTkSuQmCC',
  'base64',
)

export const IMAGE: Trial = {
  config: `backend: "image" ${['width', 'height'].map((key) => `parameters { key: "${key}" value { string_value: "1" } }`).join(' ')}`,
  files: {},
  inputs: { file: { shape: [1, 1], data: [RED] } },
  expected: [1, 0, 0],
}

/** Gives what went wrong, if anything. */
export async function tryModel(
  { config, files, inputs, expected }: Trial,
  python?: string,
): Promise<string | undefined> {
  const modelRepository = await mkdtemp(join(tmpdir(), 'consort-doctor-'))
  let consort: Consort | undefined
  const timer = setTimeout(() => void consort?.close({ timeoutMs: 0 }), TIMEOUT_MS)
  try {
    await mkdir(join(modelRepository, 'trial/1'), { recursive: true })
    await writeFile(join(modelRepository, 'trial/config.pbtxt'), config)
    for (const [name, content] of Object.entries(files))
      await writeFile(join(modelRepository, 'trial/1', name), content)
    const options = { modelRepository, python, strictDevices: true, memoryBudget: SMALLEST_BUDGET_BYTES }
    consort = await Consort.open({ ...options, modelControlMode: 'explicit' })
    await consort.load('trial')
    const [output] = Object.values((await consort.infer('trial', inputs)).outputs)
    const values = Array.from(output!.data as ArrayLike<number | bigint>, Number)
    // cuDNN may choose an algorithm that rounds.
    const isRight = values.length === expected.length && values.every((y, at) => Math.abs(y - expected[at]!) < 0.1)
    return isRight ? undefined : `a model gave ${values.join(', ')} in place of ${expected.join(', ')}`
  } catch (error) {
    return messageOf(error)
  } finally {
    clearTimeout(timer)
    await consort?.close()
    await rm(modelRepository, { recursive: true, force: true })
  }
}
