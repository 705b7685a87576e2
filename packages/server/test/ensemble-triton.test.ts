// The ensembles that the two Python files drive. Limits that do not parse are in the tests of the command.
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { PYTHON } from '../../../scripts/python.ts'
import { join } from '../../runtime/test/streams-models.ts'
import { journal, py } from '../../runtime/test/streams-support.ts'
import { ensemble, pipe, python, step, tensor } from '../../runtime/test/support.ts'
import { openGrpc } from './grpc-support.ts'
import { serveHttp } from './support.ts'

const pair = (prefix) => [0, 1].map((at) => tensor(`${prefix}${at}`, 'INT32', [16]))
const PAIRS = { maxBatchSize: 8, inputs: pair('INPUT'), outputs: pair('OUTPUT') }

/** OUTPUT0 is the sum of the inputs and OUTPUT1 their difference, in two versions. */
function arithmetic() {
  const graph = new Graph()
  const operands = PAIRS.inputs.map(({ name }) => graph.input(name, 'INT32', [-1, 16]))
  graph.output('OUTPUT0', 'INT32', [-1, 16], graph.node('Add', operands))
  graph.output('OUTPUT1', 'INT32', [-1, 16], graph.node('Sub', operands))
  const files = { '1/model.onnx': graph.serialize(), '2/model.onnx': graph.serialize() }
  return { config: modelConfig({ ...PAIRS, extra: 'version_policy { all {} }' }), files }
}

/** Three steps on one version, each of which adds or subtracts INPUT1. The third undoes the second. */
const detour = (version, ports, result) =>
  ports.map((port, at) => ({
    model: 'arithmetic',
    version,
    inputs: { INPUT0: at === 0 ? 'INPUT0' : `${result}_${at}`, INPUT1: 'INPUT1' },
    outputs: { [port]: at === 2 ? result : `${result}_${at + 1}` },
  }))
const [ADD, SUBTRACT] = ['OUTPUT0', 'OUTPUT1']
const SIX_STEPS = [...detour(-1, [ADD, ADD, SUBTRACT], 'OUTPUT0'), ...detour(1, [SUBTRACT, SUBTRACT, ADD], 'OUTPUT1')]

const ONLY_THE_SUM = `
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        sums = [sum(tensor.as_numpy() for tensor in request.inputs()) for request in requests]
        return [pb.InferenceResponse([pb.Tensor("OUTPUT0", each)]) for each in sums]
`
const asIs = (tensors) => Object.fromEntries(tensors.map(({ name }) => [name, name]))

/** The steps of a stream batch and its ensemble does not, so an axis is added on the way in and dropped on the way out. */
const ONE_ROW = { maxBatchSize: 1, inputs: [tensor('X')], outputs: [tensor('Y')] }
const queued = (size) => ({
  ...ONE_ROW,
  extra: `dynamic_batching { default_queue_policy { max_queue_size: ${size} } }`,
})
const streaming = (steps, maxInflightRequests?) => ensemble(steps, { maxBatchSize: 0, maxInflightRequests })

const MODELS = {
  arithmetic: arithmetic(),
  add_sub: ensemble(SIX_STEPS, PAIRS),
  only_the_sum: python(ONLY_THE_SUM, PAIRS),
  partial: ensemble([{ model: 'only_the_sum', inputs: asIs(PAIRS.inputs), outputs: asIs(PAIRS.outputs) }], PAIRS),

  source: py.producer(ONE_ROW),
  first: py.worker(ONE_ROW),
  last: py.worker(ONE_ROW),
  source_of_4: py.producer(queued(4)),
  step_of_4: py.worker(queued(4)),
  step_of_1: py.worker(queued(1)),
  join: join({ maxBatchSize: 1 }),
  producer_queue: streaming(pipe('source_of_4', 'last')),
  consumer_queue: streaming(pipe('source', 'step_of_4')),
  branch_queue: streaming([
    step('source', 'X', 'item'),
    step('step_of_1', 'item', 'slow'),
    step('first', 'item', 'fast'),
    { model: 'join', inputs: { A: 'slow', B: 'fast' }, outputs: { Y: 'Y' } },
  ]),
  limit_1: streaming(pipe('source', 'first', 'last'), 1),
  limit_4: streaming(pipe('source', 'first', 'last'), 4),
  no_limit: streaming(pipe('source', 'first', 'last')),
}

t.test("ensembles do for Triton's client what Triton's do", async (t) => {
  const { port, runtime } = await serveHttp(t, MODELS)
  const { address } = await openGrpc(t, runtime)
  const path = (name) => fileURLToPath(new URL(name, import.meta.url))
  const env = {
    ...process.env,
    HTTP_ADDRESS: `127.0.0.1:${port}`,
    GRPC_ADDRESS: address,
    JOURNAL: journal.folder,
    PYTHONPATH: path('../../runtime/test'),
  }
  t.teardown(() => journal.releaseAll())
  for (const script of ['ensemble_answers.py', 'ensemble_streams.py']) {
    const { stderr } = await promisify(execFile)(PYTHON, ['-B', path(script)], { env })
    t.match(stderr, /Ran [1-9]\d* tests.*\s+OK/, script)
  }
})
