// Live sequences across a new version.
import t from 'tap'
import { controlled, EXPLICIT, POLL } from './control-support.ts'
import { ensemble, javascript, pipe, until } from './support.ts'

/** Adds `base`, and the number of requests that the sequence has had. */
const counting = (base) => `const counts = new Map()
  export function execute({ inputs: { X }, sequence: { id, start } }) {
    counts.set(id, start ? 1 : counts.get(id) + 1)
    return { Y: { shape: [1, 1], data: [X.data[0] + ${base} + counts.get(id)] } }
  }`
const counter = (base, more = '', idleUs = 600e6) =>
  javascript(counting(base), {
    extra: `sequence_batching { max_sequence_idle_microseconds: ${idleUs} oldest {} } ${more}`,
  })
const SCRIPT = `export const execute = async ({ inputs, sequence }, { infer }) =>
  (await infer('counter', inputs, { sequence })).outputs`

async function open(t, models, options = EXPLICIT) {
  const served = await controlled(t, models, options)
  const { ask, control, loads, runtime, write } = served
  return {
    ...served,
    start: (name, id, more = {}) => ask(name, 0, { sequence: { id, start: true }, ...more }),
    next: (name, id, more = {}) => ask(name, 0, { sequence: { id }, ...more }),
    end: (name, id, more = {}) => ask(name, 0, { sequence: { id, end: true }, ...more }),
    async replace(name, version, base) {
      const before = loads(name)
      write(`${name}/${version}/model.mjs`, counting(base))
      if (options === EXPLICIT) await control.load(name)
      await until(() => loads(name) > before)
    },
    running: () =>
      runtime
        .workers()
        .flatMap(({ models }) => models.filter((label) => !label.startsWith('script')))
        .sort()
        .join(),
  }
}

for (const options of [EXPLICIT, POLL]) {
  t.test(`in ${options.modelControlMode} mode they reach their END, by every way in`, async (t) => {
    const models = {
      counter: counter(100),
      inner: ensemble(pipe('counter')),
      outer: ensemble(pipe('inner')),
      script: javascript(SCRIPT),
    }
    const { runtime, start, next, end, replace, running } = await open(t, models, options)
    const names = Object.keys(models)
    const each = (send, suffix = '') => Promise.all(names.map((name) => send(name, name + suffix)))
    t.same(await each(start), [101, 101, 101, 101])
    await start('counter', 'named', { version: 1 })

    await replace('counter', 2, 200)
    t.equal(runtime.countSequences(), 5)
    t.same(await each(start, ' new'), [201, 201, 201, 201])
    t.same(await each(next), [102, 102, 102, 102])
    await t.rejects(start('counter', 'late', { version: 1 }), { code: 'NOT_FOUND' })
    t.equal(await end('counter', 'named', { version: 1 }), 102)

    await replace('counter', 2, 300)
    t.same(await each(end), [103, 103, 103, 103])
    t.same(await each(end, ' new'), [202, 202, 202, 202])
    await until(() => running() === 'counter:2')
    await t.rejects(next('outer', 'outer'), /START flag/)
  })
}

t.test('also when the old version stays loaded', async (t) => {
  const { start, next, replace } = await open(t, { counter: counter(100, 'version_policy { all {} }') })
  await start('counter', 1)
  await replace('counter', 2, 200)
  t.same([await next('counter', 1), await start('counter', 2)], [102, 201])
})

t.test('when steps are replaced one after another, and when an id starts again', async (t) => {
  const { start, next, replace } = await open(t, { a: counter(100), b: counter(1000), e: ensemble(pipe('a', 'b')) })
  await Promise.all([start('e', 1), start('e', 2)])
  await replace('a', 1, 200)
  t.equal(await start('e', 2), 1202)
  await replace('b', 1, 2000)
  t.same([await next('e', 1), await next('e', 2), await start('e', 3)], [1104, 1204, 2202])
})

t.test('an unload ends them', async (t) => {
  const { control, start, replace, running } = await open(t, { counter: counter(100), e: ensemble(pipe('counter')) })
  await start('e', 1)
  await replace('counter', 2, 200)
  t.equal(running(), 'counter:1,counter:2')
  await control.unload('counter')
  await until(() => running() === '')
})

t.test('one that idles out lets the old version go', async (t) => {
  const { start, next, replace, running } = await open(t, { counter: counter(100, '', 2e6) })
  await start('counter', 1)
  await replace('counter', 2, 200)
  await until(() => running() === 'counter:2')
  await t.rejects(next('counter', 1), /START flag/)
})
