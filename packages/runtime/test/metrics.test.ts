import { toInferRequest } from '@consort/protocol'
import { DEFAULT_LATENCIES } from '@consort/runtime'
import t from 'tap'
import { Summary } from '../dist/metrics/summary.js'
import { of, scrape } from './metrics-support.ts'
import { addGraph, ensemble, gate, javascript, onnx, pipe, python, row, serve, until } from './support.ts'

const X = { X: row(1) }
const amended = (model, text) => ({ ...model, config: `${model.config}\n${text}` })
const atStep = (name, model, step, stepModel) => of(name, model, `step="${step}",step_model="${stepModel}"`)

t.test('queues, entrances and steps show their load, and failures their reason', async (t) => {
  const held = gate(t)
  const { runtime, infer } = await serve(t, {
    add: amended(onnx(addGraph()), 'metric_tags { key: "my team" value: "a\\"b" }'),
    held: amended(
      javascript(held.source, { maxBatchSize: 1 }),
      'dynamic_batching { default_queue_policy { max_queue_size: 1 } }',
    ),
    broken: javascript('export function execute() { throw new Error("no") }'),
    line: ensemble(pipe('add', 'held'), { maxBatchSize: 1, maxInflightRequests: 2 }),
  })
  const tagged = (name) => `${name}{_my_team="a\\"b",model="add",version="1"}`
  const failed = (model, reason) => of('nv_inference_request_failure', model, `reason="${reason}"`)
  const atLoad = scrape(runtime)
  t.has(atLoad, { [tagged('nv_inference_request_success')]: 0, [failed('held', 'OTHER')]: 0 })
  t.ok(atLoad[of('nv_model_load_duration_secs', 'held')] > 0)
  t.notMatch(Object.keys(atLoad).join(), /summary|histogram|nv_cache/)

  const requests = [1, 2, 3, 4].map(() => infer('line', X))
  await held.holds(1)
  await until(() => scrape(runtime)[of('nv_inference_pending_request_count', 'held')] === 1)
  const busy = scrape(runtime)
  t.has(busy, {
    [of('consort_entrance_waiting_requests', 'line')]: 2,
    [of('consort_ensemble_inflight_requests', 'line')]: 2,
    [atStep('consort_step_queue_depth', 'line', 2, 'held')]: 1,
    [atStep('consort_step_inflight_calls', 'line', 2, 'held')]: 1,
    [atStep('consort_step_inflight_calls', 'line', 1, 'add')]: 0,
    consort_open_requests: 4,
    consort_arena_bytes: runtime.memoryStatus().arena_bytes,
  })
  const busySeconds = 'consort_device_busy_seconds_total{device="cpu"}'
  t.ok(scrape(runtime)[busySeconds] > busy[busySeconds], 'a job counts while it runs')

  await t.rejects(infer('held', X), { message: /maximum queue size/ })
  await t.rejects(infer('broken', X))
  requests.pop().cancel()
  held.open()
  await Promise.all(requests)
  const after = scrape(runtime)
  t.has(after, {
    [tagged('nv_inference_count')]: 3,
    [of('nv_inference_exec_count', 'held')]: 3,
    [of('nv_inference_request_success', 'line')]: 3,
    [failed('held', 'REJECTED')]: 1,
    [failed('broken', 'BACKEND')]: 1,
    [failed('line', 'CANCELED')]: 1,
    [atStep('consort_step_calls_total', 'line', 2, 'held')]: 3,
  })
  t.ok(after[of('consort_entrance_wait_seconds_total', 'line')] > 0)
  const waitedUs = after[atStep('consort_step_wait_seconds_total', 'line', 2, 'held')] * 1e6
  t.ok(waitedUs > 0 && Math.abs(waitedUs - after[of('nv_inference_queue_duration_us', 'held')]) <= 1)
  t.same(
    Object.keys(after).filter((key) => /pending|waiting|depth|inflight/.test(key) && after[key] !== 0),
    [],
  )
  t.equal(scrape(runtime)[busySeconds], after[busySeconds], 'and an idle device gains nothing')
})

t.test("a step's whole time is more than its queue and compute, chained or not", async (t) => {
  const models = { a: onnx(addGraph()), b: onnx(addGraph()), line: ensemble(pipe('a', 'b')) }
  const { runtime, infer, statistics } = await serve(t, models)
  for (let count = 0; count < 100; count++) await infer('line', X)
  for (const [step, name] of ['a', 'b'].entries()) {
    const { success, queue, compute_input, compute_infer, compute_output } = statistics(name).inference_stats
    const overheadNs = success.ns - queue.ns - compute_input.ns - compute_infer.ns - compute_output.ns
    t.ok(overheadNs > 4 * success.count, 'by more than rounding')
    t.equal(scrape(runtime)[atStep('consort_step_calls_total', 'line', step + 1, name)], 100)
  }
})

t.test('streams', async (t) => {
  const source = `
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        x, sender = requests[0].inputs()[0].as_numpy(), requests[0].get_response_sender()
        for _ in range(int(x[0, 0])):
            sender.send(pb.InferenceResponse([pb.Tensor("Y", x)]))
        sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)`
  const control = 'metric_identifier { family: "nv_inference_first_response_histogram_ms" } histogram_options'
  const withBuckets = (buckets) =>
    amended(
      python(source),
      `model_transaction_policy { decoupled: true } model_metrics { metric_control { ${control} { buckets: ${buckets} } } }`,
    )
  const latencies = { ...DEFAULT_LATENCIES, counters: false, summaries: true, histograms: true }
  const { runtime, statistics } = await serve(
    t,
    { many: withBuckets('[0, 1e9]'), line: ensemble(pipe('many')) },
    { latencies },
  )
  /** Gives the statistics as they are at the final response. */
  const stream = (name, count) =>
    new Promise((resolve, reject) => {
      runtime.model(name).infer(
        toInferRequest({ X: row(count) }, {}, () => 'FP32'),
        {
          onResponse: (response, final) => (final && resolve(statistics('many')), response.release()),
          onFailure: reject,
        },
      )
    })

  const first = await stream('many', 2)
  t.has(first, { execution_count: 1, inference_count: 1, inference_stats: { success: { count: 1 } } })
  const counts = ({ success, empty_response }) => [success.count, empty_response.count]
  t.same(Object.values(first.response_stats).map(counts), [
    [1, 0],
    [1, 0],
    [0, 1],
  ])
  const second = await stream('line', 200)
  t.equal(second.execution_count, 2)
  t.same([Object.keys(second.response_stats).length, counts(second.response_stats[127])], [128, [73, 1]], 'are bounded')

  const bucket = (model, le) =>
    `nv_inference_first_response_histogram_ms_bucket{model="${model}",version="1",le="${le}"}`
  const samples = scrape(runtime)
  t.has(samples, { [bucket('many', 0)]: 0, [bucket('many', 1e9)]: 2, [bucket('line', '+Inf')]: 1 })
  t.ok(bucket('line', 5000) in samples)
  t.equal(samples[of('nv_inference_request_summary_us_count', 'many')], 2)
  t.notMatch(Object.keys(samples).join(), /duration_us/)
  await t.rejects(serve(t, { many: withBuckets('[2, 1]') }), { message: /'buckets' must be .* ascending order/ })
})

t.test('sequences', async (t) => {
  const echo = javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', { maxBatchSize: 1 })
  const { runtime, infer } = await serve(t, {
    echo: amended(echo, 'sequence_batching { max_sequence_idle_microseconds: 600000000 }'),
  })
  const names = ['consort_sequences_live', 'consort_sequences_backlog', 'nv_inference_pending_request_count']
  const read = () => names.map((name) => scrape(runtime)[of(name, 'echo')])
  await infer('echo', X, { sequence: { id: 1, start: true } })
  const waiting = infer('echo', X, { sequence: { id: 2, start: true, end: true } })
  t.same(read(), [1, 1, 1])
  await Promise.all([waiting, infer('echo', X, { sequence: { id: 1, end: true } })])
  t.same(read(), [0, 0, 0])
})

t.test('the cache', async (t) => {
  const options = { responseCacheSize: 2 ** 20, latencies: { ...DEFAULT_LATENCIES, summaries: true } }
  const { runtime, infer } = await serve(
    t,
    { add: amended(onnx(addGraph()), 'response_cache { enable: true }') },
    options,
  )
  for (let count = 0; count < 3; count++) await infer('add', X)
  t.has(scrape(runtime), {
    [of('nv_cache_num_hits_per_model', 'add')]: 2,
    [of('nv_cache_num_misses_per_model', 'add')]: 1,
    [of('nv_cache_hit_summary_per_model_count', 'add')]: 2,
    [of('nv_cache_miss_summary_per_model_count', 'add')]: 1,
    [of('nv_inference_request_summary_us_count', 'add')]: 3,
    [of('nv_inference_count', 'add')]: 1,
  })
})

t.test('a summary forgets old values, and keeps their count and sum', async (t) => {
  let nowUs = 0
  const summary = new Summary({ nowUs: () => nowUs })
  const quantiles = () => summary.read([0, 0.5, 1]).points.map(([, value]) => value)
  for (let us = 1; us <= 21; us++) summary.observe(us)
  nowUs = 59e6
  t.same(quantiles(), [1, 11, 21])
  summary.observe(40)
  nowUs = 61e6
  t.same(quantiles(), [40, 40, 40])
  nowUs = 200e6
  t.ok(quantiles().every(Number.isNaN))
  t.has(summary.read([]), { count: 22, sum: 271 })
})
