// Tensors on a GPU in a trace, and in what `consort infer --explain` prints.
import t from 'tap'
import { add, rows, wide } from '../../runtime/test/gpu-models.ts'
import { needsGpus, onGpu, serveOnGpus } from '../../runtime/test/gpu-support.ts'
import { pipe } from '../../runtime/test/support.ts'
import { formatExplanation } from '../src/infer/waterfall.ts'
import { paintFor } from '../src/terminal.ts'
import { startCollector } from './collector.ts'

t.test('places and copies', needsGpus(), async (t) => {
  const collector = await startCollector(t)
  const models = { a: add(1), small: add(1, onGpu(), { maxBatchSize: 1 }), e: wide(pipe('a', 'small', 'small')) }
  const { runtime, infer } = await serveOnGpus(t, models, { debugTensors: true })
  const batches = { scheduledDelayMillis: 1 }
  const otlp = { url: collector.url, serviceName: 'consort', serviceVersion: '1', resource: {}, batches }
  await runtime.tracing.start({ settings: { level: ['TIMESTAMPS'], rate: 1 }, otlp })
  t.teardown(async () => void (await runtime.tracing.close()))

  for (const explain of [false, true]) {
    await infer('e', { X: rows(0, 10) }, { id: `${explain}`, parameters: { explain } })
    const [first, second] = (await collector.tree(`${explain}`)).children
    t.hasStrict(first.attributes, { 'consort.input.X': 'cpu', 'consort.output.Y': 'gpu:0' })
    const copy = { 'consort.to': 'gpu:0', 'consort.bytes': 32, 'consort.count': 1 }
    t.same(first.events, [{ name: 'copy', attributes: { 'consort.tensor': 'X', 'consort.from': 'cpu', ...copy } }])
    t.same(second.events, [{ name: 'copy', attributes: { 'consort.from': 'gpu:0', ...copy } }])
  }

  const { parameters } = await infer('e', { X: rows(0, 10) }, { parameters: { explain: true } })
  const printed = formatExplanation(JSON.parse(parameters.explain), paintFor({}))
  t.same(printed.split('\n\n')[1].split('\n'), [
    'step                   tensor  place         bytes',
    'e',
    '  1 a         input    X       cpu              32',
    '              copy     X       cpu → gpu:0      32',
    '              output   Y       gpu:0            32',
    '  2 small ×2  input    X       gpu:0            32',
    '              copy     (rows)  within gpu:0     32',
    '              output   Y       gpu:0            32',
    '  3 small ×2  input    X       gpu:0            32',
    '              copy ×2  Y       gpu:0 → cpu      32',
    '              output   Y       cpu              32',
    '32 bytes uploaded, 32 downloaded',
  ])
})
