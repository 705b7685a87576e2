import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { Command } from 'commander'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { standInDriver, uuidOf } from '../../../scripts/test/gpu-stand-in/index.ts'
import { of, parseSamples } from '../../runtime/test/metrics-support.ts'
import { addGraph, onnx, recordingLog, repository, serve, until } from '../../runtime/test/support.ts'
import { addServeFlags } from '../dist/flags/index.js'
import { startFronts } from '../dist/fronts.js'
import { startServer } from './support.ts'

const NVIDIA_SMI = `#!/bin/sh
echo '${uuidOf(0)}, 70.50, 700.00, 25, 81559, 2'
echo '${uuidOf(1)}, [N/A], [N/A], 0, 100, 0'
echo '${uuidOf(2)}, 1, 1, 1, 1, 1'
echo '${uuidOf(3)}, 1, 1, 1, 1, 1'
`
const PARSE = `
import sys
from prometheus_client.parser import text_string_to_metric_families as parse
print(sum(len(family.samples) for family in parse(sys.stdin.read())))`

const ofGpu = (name, id) => `${name}{gpu_uuid="${uuidOf(id)}"}`
const flagsOf = (...args) =>
  addServeFlags(new Command().exitOverride().configureOutput({ writeErr() {} }))
    .parse(['--host=127.0.0.1', '--http-port=0', '--allow-grpc=false', ...args], { from: 'user' })
    .opts()

t.test('the command serves /metrics', async (t) => {
  const bin = repository(t)
  writeFileSync(join(bin, 'nvidia-smi'), NVIDIA_SMI, { mode: 0o755 })
  const env = { ...process.env, ...standInDriver(t, { count: 3 }), PATH: bin + delimiter + process.env.PATH }
  const flags = [
    '--gpus=0,1',
    '--metrics-interval-ms=20',
    '--metrics-config=summary_latencies=true',
    '--metrics-config=summary_quantiles=0.25:0.01',
  ]
  const server = await startServer(t, repository(t, { add: onnx(addGraph()) }), flags, { env })
  const url = `http://127.0.0.1:${(await server.logged(/Started Metrics Service at 127\.0\.0\.1:/)).port}`
  const text = async () => (await fetch(`${url}/metrics`)).text()

  await server.infer('add', 1)
  await until(async () => parseSamples(await text())[ofGpu('nv_energy_consumption', 0)] > 0, 'two samples')
  const input = await text()
  const samples = parseSamples(input)
  t.equal(
    Number(execFileSync(PYTHON, ['-c', PARSE], { input })),
    Object.keys(samples).length,
    "Prometheus's client reads it",
  )
  t.has(samples, {
    [of('nv_inference_request_success', 'add')]: 1,
    [ofGpu('nv_gpu_utilization', 0)]: 0.25,
    [ofGpu('nv_gpu_power_usage', 0)]: 70.5,
    [ofGpu('nv_gpu_memory_used_bytes', 0)]: 2 * 2 ** 20,
    [ofGpu('nv_gpu_utilization', 1)]: 0,
  })
  t.notOk(ofGpu('nv_gpu_power_usage', 1) in samples)
  t.notMatch(input, uuidOf(2), '--gpus leaves it out')
  t.notMatch(input, uuidOf(3), 'CUDA does not see it')
  t.ok(samples['nv_inference_request_summary_us{model="add",version="1",quantile="0.25"}'] > 0)
  t.ok(samples.nv_cpu_memory_used_bytes > 0 && samples.nv_cpu_memory_used_bytes < samples.nv_cpu_memory_total_bytes)
  if (process.platform === 'linux') t.ok(samples.nv_cpu_utilization >= 0 && samples.nv_cpu_utilization <= 1)
  t.equal((await fetch(`${url}/v2`)).status, 404)
  t.equal((await fetch(`${url}/metrics`, { method: 'POST' })).status, 405)
  server.child.kill()
  t.equal(await server.status, 0)
})

t.test('the default metrics port gives way', async (t) => {
  const { runtime } = await serve(t, {})
  const other = createServer().listen(0, '127.0.0.1')
  await once(other, 'listening')
  t.teardown(() => other.close())
  const { port } = other.address()

  /** With the other server's port as the default. */
  async function start(...args) {
    const log = recordingLog()
    const fronts = await startFronts(
      runtime,
      flagsOf('--allow-gpu-metrics=false', ...args),
      { http: {}, grpc: {} },
      '1',
      log,
      0,
      port,
    )
    const text = fronts.has('Metrics Service') ? await (await fetch(`http://127.0.0.1:${port}/metrics`)).text() : ''
    await Promise.all([...fronts.values()].map((front) => front.close()))
    return [...fronts.keys(), ...log.lines.map(({ message }) => message), text].join()
  }
  const without = RegExp(`^HTTPService,/metrics is off, because port ${port} is in use`)
  t.match(await start(), without)
  await t.rejects(start(`--metrics-port=${port}`), { message: /the port is in use/ }, 'unless it was asked for')
  await t.rejects(start('--http-port=8000'), { message: RegExp(`port ${port} .* is in use`) }, 'or no port was moved')
  t.equal(await start('--allow-metrics=false'), 'HTTPService,')
  await once(other.close(), 'close')
  t.match(await start('--allow-cpu-metrics=false'), /^Metrics Service,HTTPService,(?!.*nv_cpu).*consort_arena_bytes/s)
  t.match(await start(`--http-port=${port}`), without, "and to the server's own HTTP")
})

t.test('a bad --metrics-config says what is wanted', async (t) => {
  t.throws(() => flagsOf('--metrics-config=summaries=true'), { message: /KEY is counter_latencies/ })
  t.throws(() => flagsOf('--metrics-config=summary_latencies=yes'), { message: /true or false/ })
  t.throws(() => flagsOf('--metrics-config=summary_quantiles=50:1'), { message: /from 0 to 1/ })
})
