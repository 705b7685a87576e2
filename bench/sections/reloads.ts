// What the server holds as the steps of an ensemble are replaced again and again, while a client keeps calling it.
import { setTimeout } from 'node:timers/promises'
import { ensembleConfig, modelConfig, writeModel, type Files, type TensorSpec } from '../../scripts/generate.ts'
import { Graph } from '../../scripts/onnx/graph.ts'
import { requireIdle } from '../budget.ts'
import { scratchFolder } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { mebibytes, startTable, whole } from '../table.ts'

const READINGS = 5
const tensor = (name: string): TensorSpec => ({ name, datatype: 'FP32', dims: [1] })
const SIGNATURE = { maxBatchSize: 0, inputs: [tensor('X')], outputs: [tensor('Y')] }

/** By backend, a model that adds `amount`. */
const ADDERS = {
  onnxruntime(amount: number): Files {
    const graph = new Graph()
    graph.output(
      'Y',
      'FP32',
      [1],
      graph.node('Add', [graph.input('X', 'FP32', [1]), graph.constant('FP32', [], [amount])]),
    )
    return { '1/model.onnx': graph.serialize() }
  },
  javascript: (amount: number): Files => ({
    '1/model.mjs': `export const execute = ({ inputs: { X } }) => ({ Y: { shape: [1], data: [X.data[0] + ${amount}] } })`,
  }),
  python: (amount: number): Files => ({
    '1/model.py': `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", r.inputs()[0].as_numpy() + ${amount})]) for r in requests]
`,
  }),
}

export function benchReloads(reloads: number): Promise<void> {
  const printRow = startTable(`${whole(reloads)} reloads under load: 78% ONNX, 20% JavaScript, 2% Python`, [
    ['reloads', 8],
    ['requests', 9],
    ['resident MiB', 12],
    ['threads', 8],
    ['descriptors', 11],
    ['workers', 8],
  ])
  const repository = scratchFolder()
  const amounts = { onnxruntime: 0, javascript: 0, python: 0 }
  const write = (backend: keyof typeof ADDERS): unknown =>
    writeModel(repository, backend, modelConfig({ ...SIGNATURE, backend }), ADDERS[backend](amounts[backend]))
  const names = ['X', 'A', 'B', 'Y']
  const steps = (['onnxruntime', 'javascript', 'python'] as const).map((model, at) => {
    write(model)
    return { model, inputs: { X: names[at]! }, outputs: { Y: names[at + 1]! } }
  })
  writeModel(repository, 'sum', ensembleConfig({ ...SIGNATURE, steps }))

  return withServer(startConsort(repository, ['--model-control-mode=explicit', '--load-model=sum']), async (server) => {
    let requests = 0
    const ask = async (): Promise<number> => {
      const inputs = [{ name: 'X', datatype: 'FP32', shape: [1], data: [0] }]
      const answer = await post(`${server.url}/v2/models/sum/infer`, { inputs })
      requests++
      return (JSON.parse(answer) as { outputs: [{ data: [number] }] }).outputs[0].data[0]
    }
    const printReading = async (done: number): Promise<void> => {
      // The last of the old versions may still be closing.
      await setTimeout(1000)
      const { workers } = (await (await fetch(`${server.url}/v2/consort/workers`)).json()) as { workers: unknown[] }
      const { threads, descriptors } = server.handles()
      const counts = [threads, descriptors, workers.length].map(whole)
      printRow(whole(done), whole(requests), mebibytes(server.residentBytes().own), ...counts)
    }
    await printReading(0)
    for (let done = 1; done <= reloads; done++) {
      const backend = done % 50 === 1 ? 'python' : done % 5 === 0 ? 'javascript' : 'onnxruntime'
      amounts[backend]++
      write(backend)
      let isLoading = true
      const load = post(`${server.url}/v2/repository/models/${backend}/load`, {}).finally(() => (isLoading = false))
      const call = async (): Promise<void> => {
        while (isLoading) await ask()
      }
      await Promise.all([load, call()])
      if ((await ask()) !== done) throw new Error(`reload ${done} did not reach the ensemble`)
      if (done % Math.ceil(reloads / READINGS) === 0) await printReading(done)
    }
    await requireIdle(server.url)
  })
}

async function post(url: string, body: object): Promise<string> {
  const response = await fetch(url, { method: 'POST', body: JSON.stringify(body) })
  const text = await response.text()
  if (!response.ok) throw new Error(`${url} failed: ${text}`)
  return text
}
