// What ONNX sessions hold: their weights, the shapes that they have seen, and the memory of a large run.
import { setTimeout } from 'node:timers/promises'
import { modelConfig, writeModel, type Files } from '../../scripts/generate.ts'
import { Graph, type Value } from '../../scripts/onnx/graph.ts'
import { scratchFolder } from '../scratch.ts'
import { startConsort, withServer, type Server } from '../servers.ts'
import { mebibytes, startTable } from '../table.ts'

const WEIGHT_ROWS = 2 ** 19
const [SHAPES, TOKENS] = [60_000, 10_240]
/** Long enough for a host to give idle memory back. */
const REST_MS = 8000

export async function benchSessions(): Promise<void> {
  const printRow = startTable('ONNX sessions: proportional set size with children, in MiB', [
    ['load', -44],
    ['when ready', 10],
    ['after the load', 14],
    ['at rest', 8],
  ])
  const measure = (label: string, files: Files, count: number, load: (server: Server) => Promise<unknown>) => {
    const [repository, port] = [scratchFolder(), { datatype: 'FP32', dims: [-1, -1] } as const]
    const tensors = { inputs: [{ ...port, name: 'X' }], outputs: [{ ...port, name: 'Y' }] }
    writeModel(
      repository,
      'm',
      modelConfig({ ...tensors, maxBatchSize: 0, extra: `instance_group { count: ${count} }` }),
      files,
    )
    return withServer(startConsort(repository), async (server) => {
      const sizes = [server.proportionalBytes()]
      await load(server)
      sizes.push(server.proportionalBytes())
      await setTimeout(REST_MS)
      printRow(label, ...[...sizes, server.proportionalBytes()].map(mebibytes))
    })
  }

  const product = model((graph, x) =>
    graph.node('MatMul', [x, graph.externalConstant('FP32', [64, WEIGHT_ROWS], 'weights')]),
  )
  const heavy = { ...product, '1/weights': Buffer.from(new Float32Array(64 * WEIGHT_ROWS).fill(1 / 64).buffer) }
  for (const count of [1, 4]) {
    await measure(`128 MiB of weights, count ${count}`, heavy, count, (server) =>
      inTurns(8, 4, () => ask(server, 1, 64)),
    )
  }
  const deep = model((graph, x) => Array.from({ length: 200 }).reduce<Value>((value) => graph.node('Abs', [value]), x))
  await measure(`${SHAPES} input shapes, 200 nodes`, deep, 2, (server) =>
    inTurns(SHAPES, 4, (at) => ask(server, 1 + (at % 250), 1 + Math.floor(at / 250))),
  )
  const attention = model((graph, x) => {
    const scores = graph.node('MatMul', [x, graph.node('Transpose', [x])])
    return graph.node('MatMul', [graph.node('Softmax', [scores]), x])
  })
  await measure(`attention over ${TOKENS} tokens, two at once`, attention, 2, (server) =>
    inTurns(2, 2, () => ask(server, TOKENS, 8)),
  )
  await measure('attention over 1024 to 1423 tokens, in turn', attention, 2, (server) =>
    inTurns(400, 1, (at) => ask(server, 1024 + at, 8)),
  )
}

function model(compute: (graph: Graph, x: Value) => Value): Files {
  const graph = new Graph()
  const result = compute(graph, graph.input('X', 'FP32', [-1, -1]))
  graph.output('Y', 'FP32', [-1, -1], graph.node('ReduceMax', [result]))
  return { '1/model.onnx': graph.serialize() }
}

function inTurns(count: number, atOnce: number, task: (at: number) => Promise<void>): Promise<unknown> {
  let next = 0
  const work = async (): Promise<void> => {
    while (next < count) await task(next++)
  }
  return Promise.all(Array.from({ length: atOnce }, work))
}

/** Every model gives about 1 for a matrix of ones. */
async function ask({ url }: Server, rows: number, columns: number): Promise<void> {
  const ones = new Float32Array(rows * columns).fill(1)
  const input = {
    name: 'X',
    datatype: 'FP32',
    shape: [rows, columns],
    parameters: { binary_data_size: ones.byteLength },
  }
  const json = Buffer.from(JSON.stringify({ inputs: [input] }))
  const headers = { 'Inference-Header-Content-Length': String(json.length) }
  const response = await fetch(`${url}/v2/models/m/infer`, {
    method: 'POST',
    headers,
    body: Buffer.concat([json, Buffer.from(ones.buffer)]),
  })
  const answer = (await response.json()) as { outputs?: [{ data: [number] }] }
  if (!(Math.abs((answer.outputs?.[0].data[0] ?? 0) - 1) < 0.01))
    throw new Error(`a wrong answer: ${JSON.stringify(answer)}`)
}
