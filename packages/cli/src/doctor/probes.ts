// The child's side: each probe really uses one thing, and gives a few words on it or throws.
import { writeSync } from 'node:fs'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { tryCuda, tryImages, tryOnnxRuntime, tryTokenizer } from '@consort/backends'
import { Consort, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { Arena, messageOf } from '@consort/tensor'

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
  onnx: tryOnnxRuntime,
  cuda: (id: string) => tryCuda(Number(id)),
  tokenizer: tryTokenizer,
  images: tryImages,
  typescript: () => tryModel('javascript', 'model.ts', TYPESCRIPT_MODEL),
  python: (python: string) => tryModel('python', 'model.py', PYTHON_MODEL, python),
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

async function tryModel(backend: string, file: string, source: string, python?: string): Promise<string> {
  const modelRepository = await mkdtemp(join(tmpdir(), 'consort-doctor-'))
  let consort: Consort | undefined
  try {
    await mkdir(join(modelRepository, 'trial/1'), { recursive: true })
    await writeFile(join(modelRepository, 'trial/config.pbtxt'), `backend: "${backend}"${TENSORS}`)
    await writeFile(join(modelRepository, 'trial/1', file), source)
    const options = { modelRepository, python, memoryBudget: SMALLEST_BUDGET_BYTES }
    consort = await Consort.open({ ...options, modelControlMode: 'explicit' })
    await consort.load('trial')
    const { outputs } = await consort.infer('trial', { X: { shape: [1], data: [7] } })
    if (outputs.Y?.data[0] !== 7) throw new Error(`a model gave ${outputs.Y?.data[0]} in place of 7`)
    return 'ran a model'
  } finally {
    await consort?.close()
    await rm(modelRepository, { recursive: true, force: true })
  }
}
