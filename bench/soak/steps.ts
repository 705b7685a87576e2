// The soak's models. Each takes whole numbers X, and adds an amount that tells it, and each edit of it, from all others.
import { modelConfig, type Files, type ModelSpec } from '../../scripts/generate.ts'
import { Graph } from '../../scripts/onnx/graph.ts'
import { pythonScript, pythonStep } from '../sources.ts'

export interface SoakStep {
  readonly spec: Partial<ModelSpec>
  files(amount: number): Files
  /** What may be done to it. A script that is left alone keeps its process throughout, so a leak there adds up. */
  readonly faults?: readonly ('death' | 'reload')[]
}

export const SEQUENCE_IDLE_MS = 1000
export const SLOW_MS = 40

export const STATE_WIDTH = 4

export const ints = (name: string, dims = [-1]) => ({ name, datatype: 'INT32', dims }) as const
const concurrency = (count: number) =>
  `parameters { key: "max_concurrent_executions" value { string_value: "${count}" } }`
const BATCHING = 'max_queue_delay_microseconds: 1000'
const sequenceBatching = {
  oldest: { maxCandidateSequences: 32 },
  idleUs: SEQUENCE_IDLE_MS * 1000,
  states: [{ inputName: 'BEFORE', outputName: 'AFTER', datatype: 'INT32' as const, dims: [STATE_WIDTH] }],
}

/** One that `hasState` adds X to the total of its sequence first. */
function onnx(amount: number, hasState = false): Files {
  const graph = new Graph()
  const input = (name: string) => graph.input(name, 'INT32', [-1, -1])
  const total = hasState ? graph.node('Add', [input('X'), input('BEFORE')]) : input('X')
  graph.output('Y', 'INT32', [-1, -1], graph.node('Add', [total, graph.constant('INT32', [], [amount])]))
  if (hasState) graph.output('AFTER', 'INT32', [-1, -1], total)
  return { '1/model.onnx': graph.serialize() }
}

const python = (amount: number): Files => ({ '1/model.py': pythonStep(`x + ${amount}`) })

/** A request's `end` parameter ends the process, in either of the ways in which a model can. */
function javascript(amount: number, body: string, star = ''): Files {
  const source = `import { setTimeout as sleep } from 'node:timers/promises'

const plus = ({ shape, data }, more = 0) => ({ shape, data: data.map((value) => value + ${amount} + more) })

export async function${star} execute({ inputs: { X }, parameters, signal }, { infer, stream }) {
  if (parameters.end === 'exit') process.exit(1)
  if (parameters.end === 'throw') await new Promise(() => setImmediate(() => { throw new Error('on purpose') }))
  ${body}
}
`
  return { '1/model.mjs': source }
}

const javascriptStep = (amount: number) => javascript(amount, 'return { Y: plus(X) }')

const pythonStream = (amount: number) => `import triton_python_backend_utils as pb


class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            x, sender = request.inputs()[0].as_numpy(), request.get_response_sender()
            for index in range(x.shape[1]):
                sender.send(pb.InferenceResponse([pb.Tensor("Y", x + ${amount} + index)]))
            sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
`

const pythonTotal = (amount: number) => `import triton_python_backend_utils as pb


class TritonPythonModel:
    def execute(self, requests):
        totals = [sum(pb.get_input_tensor_by_name(r, name).as_numpy() for name in ("X", "BEFORE")) for r in requests]
        return [pb.InferenceResponse([pb.Tensor("Y", t + ${amount}), pb.Tensor("AFTER", t)]) for t in totals]
`

export const STEPS = {
  onnx_first: { spec: {}, files: onnx },
  onnx_edited: { spec: {}, files: onnx, faults: ['reload'] },
  onnx_last: { spec: {}, files: onnx },
  onnx_batched: { spec: { extra: `dynamic_batching { ${BATCHING} }` }, files: onnx, faults: ['reload'] },
  onnx_padded: {
    spec: {
      extra: `dynamic_batching { ${BATCHING} pad { input: "X" } trim { output: "Y" like: "X" } max_padding: 1 }`,
    },
    files: onnx,
  },
  onnx_total: { spec: { sequenceBatching }, files: (amount) => onnx(amount, true) },
  python_steady: { spec: { backend: 'python' }, files: python },
  // With one instance and no batcher, it is sent its requests ahead of time.
  python_single: { spec: { backend: 'python' }, files: python, faults: ['death'] },
  python_pair: {
    spec: { backend: 'python', extra: 'instance_group { count: 2 } dynamic_batching {}' },
    files: python,
    faults: ['death', 'reload'],
  },
  python_script: {
    spec: { backend: 'python' },
    files: () => ({ '1/model.py': pythonScript(['onnx_edited', 'javascript_step'], false) }),
    faults: ['death'],
  },
  python_stream: {
    spec: { backend: 'python', decoupled: true },
    files: (amount) => ({ '1/model.py': pythonStream(amount) }),
    faults: ['death', 'reload'],
  },
  python_total: {
    spec: { backend: 'python', sequenceBatching },
    files: (amount) => ({ '1/model.py': pythonTotal(amount) }),
    faults: ['death', 'reload'],
  },
  javascript_steady: { spec: { backend: 'javascript' }, files: javascriptStep },
  javascript_edited: { spec: { backend: 'javascript' }, files: javascriptStep, faults: ['reload'] },
  javascript_step: { spec: { backend: 'javascript' }, files: javascriptStep, faults: ['death', 'reload'] },
  javascript_slow: {
    spec: { backend: 'javascript', extra: concurrency(4) },
    files: (amount) => javascript(amount, `return sleep(${SLOW_MS}, { Y: plus(X) }, { signal })`),
    faults: ['death'],
  },
  javascript_chatty: {
    spec: { backend: 'javascript' },
    files: (amount) => javascript(amount, "console.log('chatter '.repeat(1000))\n  return { Y: plus(X) }"),
  },
  javascript_overloaded: {
    spec: { backend: 'javascript' },
    files: (amount) => javascript(amount, `return sleep(${SLOW_MS}, { Y: plus(X) })`),
  },
  javascript_script: {
    spec: { backend: 'javascript', extra: concurrency(4) },
    files: (amount) =>
      javascript(
        amount,
        `for (const model of ['python_pair', 'onnx_batched']) X = (await infer(model, { X })).outputs.Y
  return { Y: plus(X) }`,
      ),
    faults: ['death'],
  },
  javascript_stream: {
    spec: { backend: 'javascript', decoupled: true, extra: concurrency(4) },
    files: (amount) => javascript(amount, 'for (let at = 0; at < X.shape[1]; at++) yield { Y: plus(X, at) }', '*'),
    faults: ['death'],
  },
  javascript_relay: {
    spec: { backend: 'javascript', decoupled: true, extra: concurrency(4) },
    files: (amount) =>
      javascript(
        amount,
        "for await (const { outputs } of stream('python_items', { X })) yield { Y: plus(outputs.Y) }",
        '*',
      ),
    faults: ['death'],
  },
} satisfies Record<string, SoakStep>

export type StepName = keyof typeof STEPS
export const STEP_NAMES = Object.keys(STEPS) as StepName[]
export const stepOf = (name: StepName): SoakStep => STEPS[name]
export const isOnnx = (name: StepName): boolean => name.startsWith('onnx')

export function configOf(name: StepName): string {
  return modelConfig({ maxBatchSize: 8, inputs: [ints('X')], outputs: [ints('Y')], ...stepOf(name).spec })
}

/** What a step adds once it has been edited so many times. */
export function amountOf(name: StepName, edits: number): number {
  return (STEP_NAMES.indexOf(name) + 1) ** 2 * (1 + 1000 * edits)
}

/** Tells the rows that begin with an odd number. */
export const IS_ODD = {
  config: modelConfig({
    backend: 'javascript',
    maxBatchSize: 8,
    inputs: [ints('X')],
    outputs: [{ name: 'Y', datatype: 'BOOL', dims: [1] }],
  }),
  files: {
    '1/model.mjs': `export function execute({ inputs: { X: { shape: [rows, width], data } } }) {
  return { Y: { shape: [rows, 1], data: Array.from({ length: rows }, (_, row) => data[row * width] % 2 === 1) } }
}
`,
  },
}
