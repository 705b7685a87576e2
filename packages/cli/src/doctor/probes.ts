// The child's side: each probe really uses one thing, and gives a few words on it or throws.
import { writeSync } from 'node:fs'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { tryImages, tryTokenizer } from '@consort/backends'
import { Consort, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { Arena, messageOf, type TensorLike } from '@consort/tensor'
import { CONVOLUTION } from './convolution.ts'

const TENSORS = `
input { name: "X" data_type: TYPE_FP32 dims: [1] }
output { name: "Y" data_type: TYPE_FP32 dims: [1] }`

const PYTHON_MODEL = `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", each.inputs()[0].as_numpy())]) for each in requests]
`
const TYPESCRIPT_MODEL = 'export const execute = ({ inputs }: { inputs: { X: unknown } }) => ({ Y: inputs.X })'

const PROBES = {
  arena: async (bytes: string) => String(new Arena(Number(bytes)).capacityBytes),
  onnx: tryConvolution,
  tokenizer: tryTokenizer,
  images: tryImages,
  typescript: () => tryModel(identity('javascript', 'model.ts', TYPESCRIPT_MODEL)),
  python: (python: string) => tryModel(identity('python', 'model.py', PYTHON_MODEL), python),
}

export type Probe = readonly [name: keyof typeof PROBES, argument?: string]
export interface Answer {
  readonly works: boolean
  readonly text: string
}

/** Starts each answer's line, since a library may print too. */
export const ANSWER_MARK = 'consort-answer '

export async function answerProbes(json: string): Promise<void> {
  for (const [name, argument = ''] of JSON.parse(json) as Probe[]) {
    const answer: Answer = await PROBES[name](argument).then(
      (text) => ({ works: true, text }),
      (error: unknown) => ({ works: false, text: messageOf(error) }),
    )
    // At once, or the next probe's crash would be blamed on this one.
    writeSync(1, `\n${ANSWER_MARK}${JSON.stringify(answer)}\n`)
  }
}

interface Trial {
  readonly config: string
  readonly file: string
  readonly content: string | Uint8Array
  readonly inputs: Record<string, TensorLike>
  /** The values of the output Y. */
  readonly expected: readonly number[]
}

function identity(backend: string, file: string, content: string): Trial {
  const inputs = { X: { shape: [1], data: [7] } }
  return { config: `backend: "${backend}"${TENSORS}`, file, content, inputs, expected: [7] }
}

/** On the GPU of that id, or with none on the CPU. */
async function tryConvolution(gpu: string): Promise<string> {
  const device = gpu ? `kind: KIND_GPU gpus: [${gpu}]` : 'kind: KIND_CPU'
  await tryModel({ ...CONVOLUTION, config: `backend: "onnxruntime" instance_group { count: 1 ${device} }` })
  return 'ran a convolution'
}

async function tryModel({ config, file, content, inputs, expected }: Trial, python?: string): Promise<string> {
  const modelRepository = await mkdtemp(join(tmpdir(), 'consort-doctor-'))
  let consort: Consort | undefined
  try {
    await mkdir(join(modelRepository, 'trial/1'), { recursive: true })
    await writeFile(join(modelRepository, 'trial/config.pbtxt'), config)
    await writeFile(join(modelRepository, 'trial/1', file), content)
    const options = { modelRepository, python, strictDevices: true, memoryBudget: SMALLEST_BUDGET_BYTES }
    consort = await Consort.open({ ...options, modelControlMode: 'explicit' })
    await consort.load('trial')
    const { outputs } = await consort.infer('trial', inputs)
    const values = Array.from((outputs.Y?.data ?? []) as ArrayLike<number>)
    // cuDNN may choose an algorithm that rounds.
    const isRight = values.length === expected.length && values.every((y, at) => Math.abs(y - expected[at]!) < 0.1)
    if (!isRight) throw new Error(`a model gave ${values.join(', ')} in place of ${expected.join(', ')}`)
    return 'ran a model'
  } finally {
    await consort?.close()
    await rm(modelRepository, { recursive: true, force: true })
  }
}
