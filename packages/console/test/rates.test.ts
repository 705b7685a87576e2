import t from 'tap'
import { ratesOf, withSample } from '../src/live/rates.ts'

const activity = (succeeded, total_us, more) => ({
  waiting: 0,
  running: 0,
  failed: 0,
  succeeded,
  total_us,
  queue_us: total_us / 4,
  ...more,
})

/** Each status is its second, then its steps, and then its load's id. */
function after(...statuses) {
  let samples = []
  let model
  for (const [second, steps, load_id = 1] of statuses) {
    model = {
      name: 'e',
      version: '1',
      loaded: { ...steps[0], load_id, steps: steps.map((step, at) => ({ ...step, number: at + 1 })) },
    }
    samples = withSample(samples, { now_us: second * 1e6, models: [model] })
  }
  return ratesOf(samples, model)
}

t.test('the bottleneck is where most time went of late, counting every call of a step', async (t) => {
  const rates = after(
    [0, [activity(0, 0), activity(0, 0)]],
    [10, [activity(100, 9e9), activity(100, 100)]],
    [12, [activity(120, 9e9 + 40_000), activity(300, 120_100)]],
  )
  t.has(rates.steps.get(1), { perSecond: 10, latencyUs: 2000, queueUs: 500, share: 0.25 })
  t.has(rates.steps.get(2), { perSecond: 100, latencyUs: 600, share: 0.75 })
  t.equal(rates.bottleneck, 2)
})

t.test('a step that finishes nothing is the bottleneck while calls stay in it', async (t) => {
  const stuck = activity(0, 0, { running: 1, waiting: 3 })
  t.equal(after([0, [activity(0, 0), stuck]], [1, [activity(9, 900), stuck]]).bottleneck, 2)
  t.equal(after([0, [activity(0, 0), activity(0, 0)]], [1, [activity(9, 900), stuck]]).bottleneck, 1)
})

t.test('no step is blamed beside one that only fails', async (t) => {
  const start = [0, [activity(0, 0), activity(0, 0)]]
  t.equal(after(start, [1, [activity(9, 900), activity(0, 0, { failed: 9 })]]).bottleneck, undefined)
  t.equal(after(start, [1, [activity(9, 900), activity(1, 5, { failed: 8 })]]).bottleneck, 1)
})

t.test('an idle ensemble has none, and nothing is compared across a reload or a restart', async (t) => {
  const [few, many] = [5, 50].map((count) => [activity(count, count), activity(count, count)])
  t.has(after([0, few], [1, few]), { perSecond: 0, latencyUs: undefined, bottleneck: undefined })
  t.equal(after([0, few], [1, many, 2]).perSecond, undefined)
  t.equal(after([0, many], [1, few]).perSecond, undefined)
  t.equal(after([9, few], [1, many]).perSecond, undefined)
})
