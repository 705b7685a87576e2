// What a model.py sees of triton_python_backend_utils, through the real runtime.
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ARRAY_TYPES, DATA_TYPES } from '@consort/tensor'
import t from 'tap'
import { python, row, serve, tensor, until, values } from './support.ts'

const HEAD = `
import asyncio, json, os, sys, threading, time
import numpy as np
import triton_python_backend_utils as pb

def x(request): return pb.get_input_tensor_by_name(request, "X").as_numpy()
def y(response): return pb.get_output_tensor_by_name(response, "Y").as_numpy()
def answer(array, **more): return pb.InferenceResponse([pb.Tensor("Y", array)], **more)
def say(facts, **more): return answer(np.array([[json.dumps(facts)]], object), **more)
def call(name, array, **more): return pb.InferenceRequest(model_name=name, inputs=[pb.Tensor("X", array)], **more)
def here(name): return os.path.join(pb.get_model_dir(), name)
`
/** `methods` is the body of the class, at any indentation. */
const model = (methods, spec = {}) => python(`${HEAD}\nclass TritonPythonModel:${methods}\n`, spec)

const SAYS = { outputs: [tensor('Y', 'BYTES')] }
const said = (result) => JSON.parse(values(result)[0])
const outcome = (answer) => answer.then(values, ({ code, message }) => `${code} ${message}`)
const batchesOf = (size) => `dynamic_batching { preferred_batch_size: ${size} max_queue_delay_microseconds: 60000000 }`
const ADD_ONE = `
  def execute(self, requests): return [answer(x(request) + 1) for request in requests]`

t.test('the lifecycle, the arguments, the request and the log', async (t) => {
  const m = model(
    `
    def initialize(self, args):
      self.args = args
    def execute(self, requests):
      [r] = requests
      print("printed")
      pb.Logger.log_warn("two\\nlines \\ud800")
      facts = {**self.args, "model_config": json.loads(self.args["model_config"])["max_batch_size"]}
      facts.update(argv=sys.argv[1:], stdin=sys.stdin.read(), folder=pb.get_model_dir(), module=__name__)
      facts.update(id=r.request_id(), outputs=list(r.requested_output_names()), timeout=r.timeout())
      facts.update(parameters=ascii(json.loads(r.parameters())), cancelled=r.is_cancelled())
      return [say(facts, parameters={"big": 2**63 + 1, "on": True, "text": "é\\n"})]
    def finalize(self):
      import atexit
      atexit.register(open, here("exited"), "w")`,
    SAYS,
  )
  const { runtime, infer, log, modelRepository } = await serve(t, { m })
  const parameters = { nan: NaN, big: 2n ** 63n - 1n, half: '\udc00', on: false }
  const result = await infer('m', { X: row(1) }, { id: 'r1', parameters, timeoutUs: 60e6 })
  t.strictSame(said(result), {
    model_config: 8,
    model_name: 'm',
    model_version: '1',
    model_repository: join(modelRepository, 'm'),
    model_instance_name: 'm_0',
    model_instance_kind: 'CPU',
    model_instance_device_id: '0',
    argv: [],
    stdin: '',
    folder: join(modelRepository, 'm/1'),
    module: '1.model',
    id: 'r1',
    outputs: ['Y'],
    timeout: 60e6,
    parameters: "{'nan': nan, 'big': 9223372036854775807, 'half': '\\udc00', 'on': False}",
    cancelled: false,
  })
  t.strictSame({ ...result.parameters }, { big: 2n ** 63n + 1n, on: true, text: 'é\n' })
  await until(() => log.some((line) => line.model === 'm' && line.message === 'printed'))
  t.match(
    log.find(({ message }) => message === 'two\nlines \ud800'),
    { level: 'warn', model: 'm' },
  )
  t.equal(await runtime.close(), true)
  t.ok(existsSync(join(modelRepository, 'm/1/exited')))
})

t.test('helper modules, a file of another name, and a config that the model completes', async (t) => {
  const source = `${HEAD}
from . import near
import protocol, shared.deep
class TritonPythonModel:
  @staticmethod
  def auto_complete_config(config):
    config.add_input({"name": "X", "data_type": "TYPE_FP32", "dims": np.array([1])})
    config.add_output({"name": "Y", "data_type": "TYPE_FP32", "dims": [1]})
    config.set_max_batch_size(4)
    config.set_dynamic_batching()
    return config
  def initialize(self, args):
    config = json.loads(args["model_config"])
    self.facts = config["max_batch_size"] * 1000 * ("dynamic_batching" in config)
  def execute(self, requests):
    return [answer(x(r) * (self.facts + near.N + protocol.N + shared.deep.N)) for r in requests]`
  const m = {
    config: 'backend: "python" default_model_filename: "main.py"',
    files: { '1/main.py': source, '1/near.py': 'N = 100', '1/protocol.py': 'N = 20', 'shared/deep.py': 'N = 3' },
  }
  const { infer } = await serve(t, { m })
  t.same(values(await infer('m', { X: row(1) })), [4123])
})

t.test('a model that cannot load says why', async (t) => {
  const cases = {
    syntax: [python('def ('), /SyntaxError/],
    imports: [python('import absent_module'), /No module named 'absent_module'/],
    empty: [python(''), /has no class TritonPythonModel/],
    idle: [model(' pass'), /has no execute method/],
    forgets: [model(`${ADD_ONE}\n  def auto_complete_config(config): pass`), /must return its ModelConfig/],
    conflicts: [model(`${ADD_ONE}\n  def auto_complete_config(c): c.set_max_batch_size(1)`), /max_batch_size is 8/],
    raises: [model(`${ADD_ONE}\n  def initialize(self, args): raise OSError("no weights")`), /OSError: no weights/],
    calls: [
      model(`${ADD_ONE}\n  def initialize(self, args): call("other", np.ones(1)).exec()`),
      /BLS is only supported during the 'execute' function/,
    ],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [files]]) => [name, files]))
  const { log } = await serve(t, models, { exitOnError: false })
  for (const [name, [, reason]] of Object.entries(cases)) {
    t.match(log.find(({ message }) => message.includes(`'${name}': version 1 failed to load`)).message, reason, name)
  }
  t.ok(log.some(({ model, message }) => model === 'raises' && /model\.py", line \d+, in initialize/.test(message)))
})

t.test('every data type, empty and rank-0, as arrays and through DLPack', async (t) => {
  const specs = (prefix) => DATA_TYPES.map((type) => tensor(prefix + type, type, [-1, 2]))
  const echo = model(
    `
    def execute(self, requests):
      [r] = requests
      def copy(tensor):
        type = tensor.name()[1:]
        if type == "BF16" or (r.request_id() == "dlpack" and type != "BYTES"):
          return pb.Tensor.from_dlpack("Y" + type, tensor.to_dlpack())
        array = tensor.as_numpy()
        assert array.dtype == pb.triton_to_numpy_type(tensor.triton_dtype())
        return pb.Tensor("Y" + type, np.asfortranarray(array).astype(array.dtype.newbyteorder(">")))
      return [pb.InferenceResponse([copy(tensor) for tensor in r.inputs()])]`,
    { maxBatchSize: 0, inputs: specs('X'), outputs: specs('Y') },
  )
  const scalar = model(`
    def execute(self, requests): return [answer(np.array(x(requests[0]).item() * 2, np.float32))]`)
  const { infer } = await serve(t, { echo, scalar })
  const sample = (datatype, rows) => {
    const Type = ARRAY_TYPES[datatype]
    const bytes = (length) => Uint8Array.from({ length }, (_, at) => (datatype === 'BOOL' ? at % 2 : at * 37))
    const data = Type
      ? new Type(bytes(rows * 2 * Type.BYTES_PER_ELEMENT).buffer)
      : Array.from({ length: rows * 2 }, (_, at) => bytes(at))
    return { datatype, shape: [rows, 2], data }
  }
  const plain = ({ data, ...rest }) => ({ ...rest, data: [...data].map(rest.datatype === 'BYTES' ? hex : String) })
  const hex = (bytes) => Buffer.from(bytes).toString('hex')
  for (const id of ['numpy', 'dlpack']) {
    for (const rows of [3, 0]) {
      const inputs = DATA_TYPES.map((type) => sample(type, rows))
      const { outputs } = await infer('echo', Object.fromEntries(inputs.map((x) => [`X${x.datatype}`, x])), { id })
      t.same(Object.values(outputs).map(plain), inputs.map(plain), `${id}, ${rows} rows`)
    }
  }
  t.same((await infer('scalar', { X: row(21) })).outputs.Y, { datatype: 'FP32', shape: [], data: Float32Array.of(42) })
})

t.test('an input may be changed and kept, and only requested outputs are sent', async (t) => {
  const m = model(
    `
    kept = []
    def execute(self, requests):
      self.kept.append(x(requests[0]))
      self.kept[-1] *= 2
      total = sum(self.kept)
      return [pb.InferenceResponse([pb.Tensor(name, total) for name in ("unknown", "Z", "Y")])]`,
    { outputs: [tensor('Y'), tensor('Z'), tensor('absent')] },
  )
  const { infer } = await serve(t, { m })
  t.same(Object.keys((await infer('m', { X: row(1) })).outputs), ['Y', 'Z'])
  t.same(Object.keys((await infer('m', { X: row(10) }, { outputs: ['Z'] })).outputs), ['Z'])
  t.same(values(await infer('m', { X: row(100) })), [222])
})

for (const kind of ['def', 'async def']) {
  t.test(`errors and unanswered requests, with ${kind} execute`, async (t) => {
    const m = model(
      `
      ${kind} execute(self, requests):
        good, case = answer(x(requests[0])), requests[1].request_id()
        if case == "raise": raise KeyError("a bug")
        if case == "interrupt": raise KeyboardInterrupt
        if case == "cancel": raise asyncio.CancelledError
        if case.isupper(): return [good, answer(x(requests[1]), error=pb.TritonError("no", getattr(pb.TritonError, case)))]
        return {"hole": [good, None], "array": [good, np.ones(1)], "short": [good], "nothing": None}[case]`,
      { extra: batchesOf(2) },
    )
    const { infer, log } = await serve(t, { m })
    const both = (pattern) => [pattern, pattern]
    const failedBatch = both(/^INTERNAL .*the batch that held this request failed/)
    const codes = 'INVALID_ARG NOT_FOUND UNAVAILABLE INTERNAL UNSUPPORTED ALREADY_EXISTS CANCELLED UNKNOWN'.split(' ')
    const cases = {
      raise: failedBatch,
      interrupt: failedBatch,
      cancel: failedBatch,
      hole: [[7], /^INTERNAL .*let go of the request/],
      array: [[7], /^INTERNAL .*gave this one ndarray/],
      short: both(/^INTERNAL .*1 response\(s\) for 2 request/),
      nothing: both(/^INTERNAL .*must return a list/),
      ...Object.fromEntries(codes.map((code) => [code, [[7], new RegExp(`^${code} .*no$`)]])),
    }
    for (const [id, expected] of Object.entries(cases)) {
      const answers = [infer('m', { X: row(7) }), infer('m', { X: row(8) }, { id })]
      t.match(await Promise.all(answers.map(outcome)), expected, id)
    }
    t.match(
      log.find(({ level }) => level === 'error'),
      { model: 'm', message: /^Traceback.*\n.*model\.py.*in execute/ },
    )
  })

  t.test(`${kind} is_ready is answered during a long execute, which sees its cancellation`, async (t) => {
    const m = model(`
      ${kind} is_ready(self):
        return eval(open(here("ready")).read()) if os.path.exists(here("ready")) else True
      def execute(self, requests):
        open(here("running"), "w").close()
        while not requests[0].is_cancelled(): time.sleep(0.002)
        os.remove(here("running"))
        return [pb.InferenceResponse()]`)
    const { runtime, infer, log, modelRepository } = await serve(t, { m })
    const file = (name) => join(modelRepository, 'm/1', name)
    const running = infer('m', { X: row(1) })
    await until(() => existsSync(file('running')))
    for (const [verdict, expected] of Object.entries({ False: false, '1': false, '1 / 0': false, True: true })) {
      writeFileSync(file('ready'), verdict)
      t.equal(await runtime.model('m').isReady(), expected, verdict)
    }
    t.match(
      log.filter(({ level }) => level === 'error'),
      [{ message: /must return a bool, not int/ }, { message: /ZeroDivisionError/ }],
    )
    running.cancel()
    await until(() => !existsSync(file('running')))
  })
}

t.test('an async model keeps one event loop, even behind a decorator', async (t) => {
  const bound = model(
    `
    def initialize(self, args):
      self.loop = asyncio.get_event_loop()
      self.loop.run_until_complete(asyncio.sleep(0))
    async def execute(self, requests):
      await asyncio.sleep(0)
      return [say(asyncio.get_running_loop() is self.loop)]`,
    SAYS,
  )
  const decorated = model(`
    @(lambda method: lambda *args: method(*args))
    async def execute(self, requests):
      return [await call("add", x(requests[0])).async_exec()]`)
  const { infer } = await serve(t, { bound, decorated, add: model(ADD_ONE) })
  for (const round of [1, 2]) {
    t.equal(said(await infer('bound', { X: row(1) })), true)
    t.same(values(await infer('decorated', { X: row(round) })), [round + 1])
  }
})

t.test('every form of call to another model', async (t) => {
  const caller = model(
    `
    def execute(self, requests):
      from concurrent.futures import ThreadPoolExecutor
      one = np.ones((1, 1), np.float32)
      async def together():
        # "all" answers only when it has every call, so none may wait for a thread or to be awaited.
        futures = [call("all", one * n).async_exec() for n in range(64)]
        return [y(await future).item() for future in futures]
      async def streamed(): return await call("add", one).async_exec(decoupled=True)
      async def abandoned(): call("add", one).async_exec()
      def failure(request):
        error = request.exec().error()
        return [error.code().name, error.message()]
      with ThreadPoolExecutor(8) as pool:
        threads = list(pool.map(lambda n: y(call("add", np.full((1, 5000), n, np.float32)).exec()).mean().item(), range(64)))
      options = dict(request_id="inner", parameters={"n": 3}, requested_output_names=["Y"], model_version=1)
      told = call("tell", one, **options).exec()
      asyncio.run(abandoned())
      return [say({
        "threads": threads,
        "together": asyncio.run(together()),
        "iterators": [[y(each).item() for each in it] for it in (call("add", one).exec(True), asyncio.run(streamed()))],
        "told": [json.loads(y(told).item()), json.loads(told.parameters())],
        "failures": [
          failure(call("absent", one)),
          failure(call("add", one, model_version=2)),
          failure(call("add", one.astype(int))),
          failure(call("tell", one)),
        ],
      })]`,
    SAYS,
  )
  const wide = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
  const tell = model(
    `
    def execute(self, requests):
      [r] = requests
      if not r.request_id(): return [pb.InferenceResponse(error=pb.TritonError("who?", pb.TritonError.UNSUPPORTED))]
      return [say([r.request_id(), json.loads(r.parameters())], parameters={"back": True})]`,
    SAYS,
  )
  const all = model(ADD_ONE, { maxBatchSize: 64, extra: batchesOf(64) })
  const { infer } = await serve(t, { caller, tell, all, add: model(ADD_ONE, wide) })
  const { failures, ...facts } = said(await infer('caller', { X: row(1) }))
  const counted = Array.from({ length: 64 }, (_, n) => n + 1)
  t.same(facts, {
    threads: counted,
    together: counted,
    iterators: [[2], [2]],
    told: [['inner', { n: 3 }], { back: true }],
  })
  t.match(failures, [
    ['NOT_FOUND', /absent/],
    ['NOT_FOUND', /version/],
    ['INVALID_ARG', /INT64/],
    ['UNSUPPORTED', /who\?/],
  ])
})
