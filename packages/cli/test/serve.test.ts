import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import t from 'tap'
import { standInDriver } from '../../../scripts/test/gpu-stand-in/index.ts'
import { addGraph, ensemble, javascript, loopGraph, onnx, pipe, repository, until } from '../../runtime/test/support.ts'
import { FREE_PORTS, launch, startServer } from './support.ts'

const ADD = { add: onnx(addGraph()) }

/** A model that says when it has started, and answers once a file called `go` is in the repository. */
const WAITS = javascript(`import { existsSync } from 'node:fs'
  export async function execute({ inputs }) {
    console.log('waiting')
    while (!existsSync(new URL('../../go', import.meta.url))) await new Promise((resolve) => setTimeout(resolve, 5))
    return { Y: inputs.X }
  }
  export const finalize = () => console.log('finalized')`)

t.test('it serves on both loopback addresses, and logs JSON', async (t) => {
  const server = await startServer(t, repository(t, { ...ADD, e: ensemble(pipe('add', 'add')) }))
  t.equal(await server.infer('e', 1), 3)
  t.match(server.log(), [
    { level: 'info', msg: "successfully loaded 'add'" },
    { msg: "successfully loaded 'e'" },
    { device: 'cpu', msg: /^worker \d+ on cpu runs add:1$/ },
  ])
  const { msg } = server.log().at(-1)
  t.match(msg, /^Started HTTPService at 127\.0\.0\.1:\d+( and \[::1\]:\d+)?$/)
  if (msg.includes('::1')) t.equal((await fetch(`http://[::1]:${server.port}/v2/health/ready`)).status, 200)
})

t.test('flags take effect', async (t) => {
  const bare = { files: { '1/model.onnx': addGraph() } }
  const folder = repository(t, { bare, second: bare, broken: onnx(Buffer.from('?')) })
  const flags =
    '--host 127.0.0.1 --id=mine --exit-on-error=off --strict-readiness 0 --memory-budget=64MiB --cpu-workers 3'
  const more = '--backend-config=default-max-batch-size=7 --http-max-input-size 10 --http-thread-count 1'
  const server = await startServer(t, folder, `${flags} ${more}`.split(' '))
  t.match(server.log().at(-1).msg, /at 127\.0\.0\.1:\d+$/)
  t.equal((await server.get('/v2')).name, 'mine')
  t.equal((await fetch(`${server.url}/v2/health/ready`)).status, 200)
  t.equal((await server.get('/v2/consort/memory')).budget_bytes, 64 * 2 ** 20)
  t.equal((await server.get('/v2/consort/workers')).workers.length, 3)
  t.equal((await server.get('/v2/models/bare/config')).max_batch_size, 7)
  t.match(await server.infer('bare', 1), /^400 .*--http-max-input-size/)
  t.same(
    server
      .log()
      .filter(({ level }) => level === 'warn')
      .map(({ msg }) => msg),
    ['--http-thread-count has no effect: one thread serves every port'],
  )
})

t.test('a bad command line exits with 1 and says why', async (t) => {
  const folder = repository(t, { bare: { files: { '1/model.onnx': addGraph() } } })
  const taken = createServer().listen(0, '127.0.0.1')
  await once(taken, 'listening')
  t.teardown(() => taken.close())
  const cases = [
    [[], /--model-repository <dir> or --model <source> is required/],
    [['--model-repository', join(folder, 'nowhere')], /repository cannot be read/],
    [['--model-store', folder, '--http-port', String(taken.address().port)], /the port is in use/],
    [['--model-store', folder, '--disable-auto-complete-config'], /auto-completion is off/],
    [['--model-store', folder, '--grpc-port', String(taken.address().port)], /the port is in use/],
    [['--model-store', folder, '--allow-http=false', '--allow-grpc=false'], /both off/],
    [['--grpc-infer-response-compression-level=9'], /none, low, medium, high/],
    [['--model-store', folder, '--grpc-use-ssl=true'], /needs --grpc-server-cert/],
    [['--http-prot=1'], /unknown option/],
    [['--http-port=70000'], /whole number from 0 to 65535/],
    [['--memory-budget=lots'], /such as 512MiB/],
    [['--gpus=a'], /such as 0,2/],
    [['--exit-on-error=maybe'], /true or false/],
  ]
  for (const [args, message] of cases) {
    const { status, lines } = launch(t, ['serve', ...FREE_PORTS, ...args])
    t.equal(await status, 1)
    t.match(lines.join('\n'), message)
  }
})

t.test('bad limits stop start-up, and the log has all of them', async (t) => {
  const limited = (maxInflightRequests) => ensemble(pipe('add'), { maxInflightRequests })
  const queue = onnx(addGraph(), { extra: 'dynamic_batching { default_queue_policy { max_queue_size: 1.5 } }' })
  const folder = repository(t, {
    ...ADD,
    a: limited(-5),
    b: limited('"invalid_value"'),
    c: limited(12345678901),
    d: queue,
  })
  const file = join(folder, 'log.json')
  t.equal(
    await launch(t, ['serve', ...FREE_PORTS, '--model-repository', folder, '--log-info=false', '--log-file', file])
      .status,
    1,
  )
  t.match(
    readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
    [
      { level: 'error', model: 'a', line: 6, msg: /max_inflight_requests.*Expected integer, got: -5/ },
      { model: 'b', line: 6, msg: /max_inflight_requests.*Expected integer, got: "invalid_value"/ },
      { model: 'c', line: 6, msg: /max_inflight_requests.*Integer out of range \(12345678901\)/ },
      { model: 'd', line: 5, msg: /max_queue_size.*1\.5/ },
      { msg: 'failed to load all models' },
    ],
  )
})

t.test('GPUs come from the driver, and --gpus chooses among them', async (t) => {
  const folder = repository(t, {
    m: javascript('export function execute() {}', { extra: 'instance_group { kind: KIND_GPU }' }),
  })
  const env = { ...process.env, ...standInDriver(t, { count: 3 }) }
  const server = await startServer(t, folder, ['--gpus', '0,2', '--strict-devices'], { env })
  t.same(
    (await server.get('/v2/consort/workers')).workers.map(({ device }) => device),
    ['gpu:0', 'gpu:2'],
  )
})

t.test('SIGTERM lets admitted ensembles finish, steps that have not started included', async (t) => {
  const folder = repository(t, { ...ADD, waits: WAITS, e: ensemble(pipe('waits', 'add'), { maxInflightRequests: 1 }) })
  const server = await startServer(t, folder)
  const answers = Promise.all([server.infer('e', 1), server.infer('e', 2)])
  await until(async () => (await server.get('/v2/consort/memory')).requests === 2)
  server.child.kill('SIGTERM')
  await server.logged(/SIGTERM received/)
  await t.rejects(server.infer('e', 3))
  writeFileSync(join(folder, 'go'), '')
  t.same(await answers, [2, 3])
  t.equal(await server.status, 0)
  t.equal(server.log().at(-1).msg, 'finalized')
})

t.test(
  'past the exit timeout it cancels what is left and exits with 1, even in the middle of an ONNX run',
  async (t) => {
    const server = await startServer(t, repository(t, { waits: WAITS, loop: onnx(loopGraph()) }), [
      '--exit-timeout-secs=0',
    ])
    const answers = [server.infer('waits', 1), server.infer('loop', 1_000_000)]
    await until(
      async () =>
        (await server.get('/v2/consort/workers')).workers.filter(({ state }) => state === 'busy').length === 2,
    )
    server.child.kill('SIGINT')
    t.match(await Promise.all(answers), [/cancelled/, /cancelled/])
    t.equal(await server.status, 1)
    t.match(server.log().at(-1).msg, /Exit timeout expired/)
  },
)
