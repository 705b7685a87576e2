/*
 * Models that behave alike in both languages, and tell a journal what they do.
 *
 *   producer  sends 100 X + 1, 100 X + 2 and so on. It notes `started` and `ended` with X, and `sending` and `sent`
 *             around each item, before which is its gate. The request's parameters are how many items to `count`,
 *             their `width`, and the item before which it `dies`.
 *   worker    answers with the first value of X. It notes `entered` and `left` around its gate.
 *   caller    passes its request to another model, and the answer back. A relay does so with a stream.
 *
 * Producers and workers note `cancelled` when they learn of it, and then pass their gates.
 */
import { readFileSync } from 'node:fs'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { parameters } from './python-support.ts'
import { javascript, onnx, python, tensor } from './support.ts'

export const ANY_WIDTH = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
export const overlapping = (count) => ({ extra: parameters({ max_concurrent_executions: count }) })

/** What a producer sends for `x`. */
export const itemsOf = (x, count = 3) => Array.from({ length: count }, (_, at) => 100 * x + at + 1)

/** Y = A + B. */
export function join(spec = {}) {
  const graph = new Graph()
  const operands = ['A', 'B'].map((name) => graph.input(name, 'FP32', [-1, 1]))
  graph.output('Y', 'FP32', [-1, 1], graph.node('Add', operands))
  return onnx(graph.serialize(), { inputs: [tensor('A'), tensor('B')], ...spec })
}

export function javascriptModels({ folder }) {
  const prelude = `
    import { appendFileSync, existsSync } from 'node:fs'
    import { setTimeout as sleep } from 'node:timers/promises'
    const folder = ${JSON.stringify(folder)}
    let name
    export const initialize = (context) => void (name = context.name)
    const note = (event, value) => appendFileSync(folder + '/journal', [name, event, value].join(' ') + '\\n')
    const y = (value, width = 1) => ({ Y: { shape: [1, width], data: new Float32Array(width).fill(value) } })
    async function gate(value, signal) {
      while (!signal.aborted && [value, 'all'].some((key) => existsSync(folder + '/' + name + ' ' + key))) await sleep(2)
    }
  `
  const model = (source, spec) => javascript(prelude + source, { ...ANY_WIDTH, ...spec })
  return {
    producer: (spec = {}) =>
      model(
        `export async function* execute({ inputs, parameters: { count = 3, width, dies }, signal }) {
          const [x] = inputs.X.data
          note('started', x)
          try {
            for (let value = 100 * x + 1; value <= 100 * x + count; value++) {
              await gate(value, signal)
              if (value === dies) process.exit(1)
              note('sending', value)
              yield y(value, width)
              note('sent', value)
            }
          } finally {
            if (signal.aborted) note('cancelled', x)
            note('ended', x)
          }
        }`,
        { decoupled: true, ...spec },
      ),
    worker: (spec = {}) =>
      model(
        `export async function execute({ inputs, signal }) {
          const [x] = inputs.X.data
          note('entered', x)
          await gate(x, signal)
          if (signal.aborted) note('cancelled', x)
          note('left', x)
          return y(x)
        }`,
        spec,
      ),
    caller: (target) =>
      model(`export const execute = async ({ inputs }, { infer }) => (await infer('${target}', inputs)).outputs`, {}),
    relay: (target) =>
      model(
        `export async function* execute({ inputs, parameters }, { stream }) {
          for await (const { outputs } of stream('${target}', inputs, { parameters })) yield outputs
        }`,
        { decoupled: true },
      ),
  }
}

const JOURNAL = readFileSync(new URL('streams_journal.py', import.meta.url), 'utf8')

const PYTHON_PRELUDE = `
import asyncio, json, os, queue, signal, threading, time
import numpy as np
import triton_python_backend_utils as pb

FINAL = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL

def x_of(request):
    return int(request.inputs()[0].as_numpy().flat[0])

def y(value, width=1):
    return pb.InferenceResponse([pb.Tensor("Y", np.full((1, width), value, np.float32))])

def passed_on(request, model):
    return pb.InferenceRequest(model_name=model, inputs=request.inputs(), parameters=json.loads(request.parameters()))

class Model:
    def initialize(self, args):
        self.name = args["model_name"]

    def note(self, event, value):
        journal.note(self.name, event, value)

    def waits(self, request, value):
        return journal.is_held(self.name, value) and not request.is_cancelled()
`

/** These two are written as coroutines, and `blocking` makes plain functions of them. */
const PRODUCE = `
    async def produce(self, request):
        x, sender, told = x_of(request), request.get_response_sender(), json.loads(request.parameters())
        self.note("started", x)
        for value in range(100 * x + 1, 100 * x + 1 + told.get("count", 3)):
            while self.waits(request, value):
                await asyncio.sleep(0.002)
            if request.is_cancelled():
                self.note("cancelled", x)
                break
            if value == told.get("dies"):
                os.kill(os.getpid(), signal.SIGKILL)
            self.note("sending", value)
            await sender.async_send(y(value, told.get("width", 1)))
            self.note("sent", value)
        self.note("ended", x)
        sender.send(flags=FINAL)
`
const WORK = `
    async def execute(self, requests):
        [request] = requests
        x = x_of(request)
        self.note("entered", x)
        while self.waits(request, x):
            await asyncio.sleep(0.002)
        if request.is_cancelled():
            self.note("cancelled", x)
        self.note("left", x)
        return [y(x)]
`
const blocking = (source) => source.replaceAll('await asyncio', 'time').replace(/async[ _]|await /g, '')

/** Where a Python producer can send from. */
export const SENDERS = {
  execute: `${blocking(PRODUCE)}
    def execute(self, requests):
        self.produce(*requests)`,
  coroutine: `${PRODUCE}
    async def execute(self, requests):
        await self.produce(*requests)`,
  blocked_loop: `${blocking(PRODUCE)}
    async def execute(self, requests):
        self.produce(*requests)`,
  own_thread: `${blocking(PRODUCE)}
    def execute(self, requests):
        threading.Thread(target=self.produce, args=requests, daemon=True).start()`,
  shared_thread: `${blocking(PRODUCE)}
    def initialize(self, args):
        super().initialize(args)
        self.backlog = queue.Queue()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            self.produce(self.backlog.get())

    def execute(self, requests):
        self.backlog.put(*requests)`,
}

export function pythonModels({ folder }) {
  const head = `${JOURNAL}${PYTHON_PRELUDE}\njournal = Journal(${JSON.stringify(folder)})`
  const model = (body, spec) => python(`${head}\nclass TritonPythonModel(Model):${body}\n`, { ...ANY_WIDTH, ...spec })
  return {
    producer: ({ from = 'execute', ...spec } = {}) => model(SENDERS[from], { decoupled: true, ...spec }),
    worker: ({ isAsync = false, ...spec } = {}) => model(isAsync ? WORK : blocking(WORK), spec),
    caller: (target) =>
      model(
        `
    def execute(self, requests):
        return [passed_on(request, "${target}").exec() for request in requests]`,
        {},
      ),
    relay: (target) =>
      model(
        `
    def execute(self, requests):
        sender = requests[0].get_response_sender()
        for response in passed_on(*requests, "${target}").exec(decoupled=True):
            if response.has_error():
                return sender.send(response, FINAL)
            if response.output_tensors():
                sender.send(response)
        sender.send(flags=FINAL)`,
        { decoupled: true },
      ),
  }
}
