import { readFileSync } from 'node:fs'
import { Command } from 'commander'
import t from 'tap'
import { addGraph, repository } from '../../runtime/test/support.ts'
import { spellOut } from '../dist/arguments.js'
import { IGNORED } from '../dist/flags/ignored.js'
import { addServeFlags, flagWarnings, optionsFor } from '../dist/flags/index.js'
import { REFUSED } from '../dist/flags/refused.js'
import { FREE_PORTS, launch, startServer } from './support.ts'

/** All of `tritonserver --help` in 2.51, and in the last line those of later releases. Each has a value that Triton takes. */
const TRITON_FLAGS = `id=a exit-timeout-secs=1
  log-verbose=true log-info=1 log-warning=on log-error=TRUE log-format=ISO8601 log-file=a
  model-store=a model-repository=a exit-on-error=false disable-auto-complete-config strict-model-config=true
  strict-readiness=false model-control-mode=poll repository-poll-secs=1 load-model=a model-config-name=a
  model-load-thread-count=8 model-load-retry-count=1 model-namespacing=true enable-peer-access=true
  allow-http=true http-address=0.0.0.0 http-port=1 reuse-http-port=0 http-header-forward-pattern=.* http-thread-count=8
  http-restricted-api=health:key=secret
  allow-grpc=true grpc-address=[::] grpc-port=1 reuse-grpc-port=0 grpc-header-forward-pattern=.*
  grpc-infer-allocation-pool-size=8 grpc-use-ssl=true grpc-use-ssl-mutual=true grpc-server-cert=a grpc-server-key=a
  grpc-root-cert=a grpc-infer-response-compression-level=low grpc-keepalive-time=1 grpc-keepalive-timeout=1
  grpc-keepalive-permit-without-calls=false grpc-http2-max-pings-without-data=2
  grpc-http2-min-recv-ping-interval-without-data=1 grpc-http2-max-ping-strikes=2 grpc-max-connection-age=1
  grpc-max-connection-age-grace=1 grpc-restricted-protocol=health:key=secret
  allow-sagemaker=true sagemaker-port=1 sagemaker-safe-port-range=1-2 sagemaker-thread-count=8
  allow-vertex-ai=true vertex-ai-port=1 vertex-ai-thread-count=8 vertex-ai-default-model=a
  allow-metrics=true allow-gpu-metrics=true allow-cpu-metrics=true metrics-address=0.0.0.0 metrics-port=1
  metrics-interval-ms=1000.5 metrics-config=summary_latencies=true
  trace-config=rate=1 trace-file=a trace-level=TIMESTAMPS trace-rate=1 trace-count=-1 trace-log-frequency=1
  backend-directory=a backend-config=default-max-batch-size=2 repoagent-directory=a
  cache-config=local,size=1048576 cache-directory=a response-cache-byte-size=1048576
  rate-limit=execution_count rate-limit-resource=a:1:0 pinned-memory-pool-byte-size=1 cuda-memory-pool-byte-size=0:1
  cuda-virtual-address-size=0:1 min-supported-compute-capability=7.5 buffer-manager-thread-count=1
  host-policy=gpu_0,numa-node=0 model-load-gpu-limit=0:0.5
  http-max-input-size=1024 grpc-infer-thread-count=2 grpc-max-response-pool-size=1 allow-client-shm=true`.split(/\s+/)

const IGNORED_NAMES = Object.values(IGNORED).flatMap(Object.keys)

const serveCommand = () => addServeFlags(new Command('serve').exitOverride().configureOutput({ writeErr() {} }))

/** Throws what the command would print. */
function parse(...args) {
  const command = serveCommand()
  return command.parse(spellOut(args, command).slice(1), { from: 'user' }).opts()
}

t.test("each of Triton's flags is in one class, and the manual agrees", async (t) => {
  const sections = readFileSync('docs/command.md', 'utf8').split(/^#+ /m)
  const section = (title) => sections.find((text) => text.startsWith(`${title}\n`))
  // The other cells of these tables point to flags that work.
  const listing = (title) =>
    title === 'Flags'
      ? section(title)
      : section(title)
          .match(/^\|[^|]*/gm)
          .join()
  const shown = serveCommand().options.map(({ long }) => long.slice(2))
  for (const flag of TRITON_FLAGS) {
    const [name] = flag.split('=')
    const listedIn = ['Flags', 'Ignored flags', 'Refused flags'].filter((title) =>
      new RegExp(`\`--${name}[\`=]`).test(listing(title)),
    )
    t.ok(shown.includes(name), name)
    if (name in REFUSED) {
      t.same(listedIn, ['Refused flags'], name)
      t.throws(() => parse(`--${flag}`), {
        message: new RegExp(`^error: --${name} is not supported: (?!.*secret).+\\. .+`),
      })
    } else if (IGNORED_NAMES.includes(name)) {
      t.same(listedIn, ['Ignored flags'], name)
      t.match(flagWarnings(parse(`--${flag}`, `--${flag}`)).join('\n'), new RegExp(`^--${name} has no effect: .+$`))
    } else {
      t.same(listedIn, ['Flags'], name)
      t.doesNotThrow(() => parse(`--${flag}`), name)
    }
  }
})

t.test('asking for what is so already needs no warning', async (t) => {
  const off = [
    'grpc-use-ssl',
    'grpc-use-ssl-mutual',
    'allow-sagemaker',
    'allow-vertex-ai',
    'model-namespacing',
    'rate-limit',
  ]
  t.same(flagWarnings(parse(...off.map((name) => `--${name}=off`), '--grpc-keepalive-permit-without-calls=1')), [])
})

t.test("values have Triton's syntax, even where they are not used", async (t) => {
  for (const [flag, message] of [
    ['--http-thread-count=many', /whole number/],
    ['--cuda-memory-pool-byte-size=1024', /GPU:BYTES/],
    ['--grpc-use-ssl=yes', /true or false/],
    ['--rate-limit=on', /off or execution_count/],
    ['--backend-config=python', /KEY=VALUE/],
    ['--model-repository=s3://bucket/models', /Mount the bucket/],
    ['--http-max=1', /could be any of --http-max-input-size, --http-max-header-size/],
    ['--grpc-keepalive=1', /could be any of --grpc-keepalive-time, /],
  ]) {
    t.throws(() => parse(flag), { message }, flag)
  }
  t.equal(parse('--http-max-i=2048').httpMaxInputSize, 2048)
  t.equal(parse('--http-max-h=2048').httpMaxHeaderSize, 2048)
  t.match(parse('--model-repo', 'a', '--id', '--model-repo', '--grpc-address=[::1]'), {
    modelRepository: ['a'],
    id: /^--model-repo$/,
    grpcAddress: /^::1$/,
  })
})

t.test('--backend-config', async (t) => {
  const settings = [
    'onnxruntime,default-max-batch-size=2',
    'default-max-batch-size=3',
    'python,shm-region-prefix-name=a',
    'python,shm-region-prefix-name=b',
    'tensorrt,plugins=a,b',
    'colour=red',
  ]
  const flags = parse(...settings.map((setting) => `--backend-config=${setting}`))
  t.equal(optionsFor('runtime', flags).defaultMaxBatchSize, 2)
  t.match(flagWarnings(flags), [/prefix-name has no effect: .*arena/, /no backend 'tensorrt'/, /no backend has that/])
})

const folder = repository(t, { add: { files: { '1/model.onnx': addGraph() } } })

t.test("a command line of tritonserver's runs as it is", async (t) => {
  const server = launch(t, [`--model-repo=${folder}`, ...FREE_PORTS, '--http-thread-count', '16', '--grpc-use-ssl=0'])
  const { port } = await server.logged(/Started HTTPService/)
  t.equal((await fetch(`http://127.0.0.1:${port}/v2/models/add/ready`)).status, 200)
  t.match(server.log()[0], { level: 'warn', msg: /^--http-thread-count has no effect/ })
})

t.test('two servers share their ports, or the flag is refused', async (t) => {
  const flags = ['--reuse-http-port=true', '--reuse-grpc-port=true']
  const [major, minor] = process.versions.node.split('.').map(Number)
  if (process.platform !== 'linux' || major + minor / 100 < 22.12) {
    return t.throws(() => parse(...flags), { message: /takes Linux and Node 22.12/ })
  }
  const first = await startServer(t, folder, flags)
  const { port } = await first.logged(/Started GRPC/)
  const second = await startServer(t, folder, [...flags, `--http-port=${first.port}`, `--grpc-port=${port}`])
  t.equal((await second.logged(/Started GRPC/)).port, port)
  first.child.kill('SIGTERM')
  await first.status
  t.equal(await second.infer('add', 1), 2)
})
