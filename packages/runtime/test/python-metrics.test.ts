import t from 'tap'
import { scrape } from './metrics-support.ts'
import { script } from './python-support.ts'
import { row, serve, until, values } from './support.ts'

const setup = `F = pb.MetricFamily
  | self.seen = F("seen_total", "Rows", F.COUNTER).Metric({"kind": "a\\n"})
  | self.level = F("level", "Level", F.GAUGE).Metric()
  | self.sizes = F("sizes", "Sizes", F.HISTOGRAM).Metric(buckets=[1, 2.5])
  | self.own = F("own", "Own", F.GAUGE).Metric({"model": args["model_name"]})`
/** X picks the line. */
const ACTIONS = {
  count: 'self.seen.increment(2), self.sizes.observe(2), self.level.increment(-1)',
  read: 'return x * 0 + self.seen.value()',
  set: 'self.level.increment(7), self.level.set(float("inf"))',
  drop: 'del self.own',
  die: 'os._exit(1)',
  later: '__import__("threading").Timer(0.01, self.seen.increment, [100]).start()',
  clash: 'pb.MetricFamily("only_in_first", "", pb.MetricFamily.GAUGE)',
  keep: 'self.kept = pb.MetricFamily("only_in_first", "", pb.MetricFamily.COUNTER).Metric()',
  suffix: 'pb.MetricFamily("sizes_sum", "", pb.MetricFamily.GAUGE)',
  flood: '[pb.MetricFamily(f"f{n}", "", pb.MetricFamily.GAUGE) for n in range(1001)]',
}
const body = [...Object.values(ACTIONS).map((line, at) => `if x[0, 0] == ${at}: ${line}`), 'return x'].join('\n|')

t.test('custom metrics', async (t) => {
  const { runtime, infer } = await serve(t, { first: script(body, { setup }), second: script(body, { setup }) })
  const act = (model, action) => infer(model, { X: row(Object.keys(ACTIONS).indexOf(action)) })
  const seen = 'seen_total{kind="a\\n"}'
  t.has(scrape(runtime), { [seen]: 0, level: 0, sizes_count: 0 })

  await act('first', 'count')
  await act('second', 'count')
  const buckets = { 'sizes_bucket{le="1"}': 0, 'sizes_bucket{le="2.5"}': 2, 'sizes_bucket{le="+Inf"}': 2 }
  t.has(scrape(runtime), { [seen]: 4, level: -2, sizes_sum: 4, ...buckets }, 'are shared, and counted by the answer')
  t.same(values(await act('first', 'read')), [4])
  await act('second', 'set')
  t.equal(scrape(runtime).level, Infinity)
  await act('first', 'later')
  await until(() => scrape(runtime)[seen] === 104, 'an update from an idle process')

  await act('second', 'drop')
  t.same(
    Object.keys(scrape(runtime)).filter((key) => key.startsWith('own')),
    ['own{model="first"}'],
  )
  await act('first', 'keep')
  await t.rejects(act('second', 'clash'), { message: /already exists with different type/ })
  await t.rejects(act('second', 'suffix'), { message: /would share a name/ })

  await t.rejects(act('first', 'die'))
  t.notOk('only_in_first' in scrape(runtime), 'go with their last owner')
  await act('second', 'clash')
  t.same(values(await act('first', 'read')), [104], 'and outlast any other')
  t.equal(scrape(runtime)['consort_worker_restarts_total{device="cpu"}'], 1)
  await t.rejects(act('second', 'flood'), { message: /1000 families already/ })
  await runtime.close()
  t.notOk(seen in scrape(runtime))
})
