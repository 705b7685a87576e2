// What comes out of a stream that passes through ensembles and scripts, and in what order.
import t from 'tap'
import { ANY_WIDTH, itemsOf, join, overlapping } from './streams-models.ts'
import { items, journal, js, line, py, serveCases } from './streams-support.ts'
import { ensemble, step, until } from './support.ts'

const THREE = { extra: 'instance_group { count: 3 }' }
const fork = (producer) =>
  ensemble(
    [
      step(producer, 'X', 'item'),
      step('left', 'item', 'a'),
      step('right', 'item', 'b'),
      { model: 'join', inputs: { A: 'a', B: 'b' }, outputs: { Y: 'Y' } },
    ],
    ANY_WIDTH,
  )
const doubled = (values) => values.map((value) => 2 * value)
const chained = (x, levels, count?) =>
  levels === 0 ? [x] : itemsOf(x, count).flatMap((item) => chained(item, levels - 1, count))

const around = (name, other) => ({
  [`${name}_line`]: line([name, 'left']),
  [`${name}_fork`]: fork(name),
  [`${name}_chain`]: line([name, 'right', other]),
  [`${name}_nest`]: line([`${name}_chain`, `${other}_line`, 'right'], 2),
  [`${name}_relay`]: { python: js, javascript: py }[name].relay(`${name}_fork`),
  [`${name}_script_step`]: line([other, `${name}_relay`, 'right'], 1),
})

t.test('streams through ensembles', async (t) => {
  const { start, runtime } = await serveCases(t, {
    python: py.producer({ from: 'coroutine' }),
    javascript: js.producer(overlapping(8)),
    left: py.worker(THREE),
    right: js.worker(THREE),
    join: join({ extra: 'dynamic_batching {}' }),
    ...around('python', 'javascript'),
    ...around('javascript', 'python'),
  })

  /** Has a step finish the items that it holds in this order. */
  async function finish(model, order) {
    await journal.has(`${model} entered`, order.length)
    for (const [done, value] of order.entries()) {
      journal.release(model, value)
      await journal.has(`${model} left`, done + 1)
    }
  }

  for (const name of ['python', 'javascript']) {
    await t.test(`${name}: an item arrives before the next is made`, async (t) => {
      journal.hold(name, 102)
      const stream = start(`${name}_fork`, 1)
      await stream.hears(1)
      t.same(journal.values(`${name} sending`), [101])
      journal.release(name, 102)
      t.same(await items(stream), doubled(itemsOf(1)))
    })

    await t.test(`${name}: items that instances finish backwards keep their order`, async (t) => {
      journal.hold('left', ...itemsOf(1))
      const stream = start(`${name}_line`, 1)
      await finish('left', [103, 102, 101])
      t.same(await items(stream), itemsOf(1))
    })

    await t.test(`${name}: a join pairs items by origin, whatever order its branches finish in`, async (t) => {
      for (const branch of ['left', 'right']) journal.hold(branch, ...itemsOf(1))
      const stream = start(`${name}_fork`, 1)
      await Promise.all([finish('left', [103, 101, 102]), finish('right', [102, 103, 101])])
      t.same(await items(stream), doubled(itemsOf(1)))
    })

    const shapes = {
      'a fan-out and join': ['fork', 40, (x, count) => doubled(itemsOf(x, count))],
      'chained producers': ['chain', 6, (x, count) => chained(x, 2, count)],
      'nested and chained producers': ['nest', 3, (x, count) => chained(x, 3, count)],
      'a script in the other language': ['relay', 80, (x, count) => doubled(itemsOf(x, count))],
      'that script as a step': ['script_step', 4, (x, count) => doubled(chained(x, 2, count))],
    }
    for (const [what, [suffix, count, expected]] of Object.entries(shapes)) {
      await t.test(`${name}: streams at once, and one with no item, through ${what}`, async (t) => {
        const counts = [count, count, 0, count]
        const streams = counts.map((count, at) => start(`${name}_${suffix}`, at + 1, { count }))
        for (const [at, count] of counts.entries()) t.same(await items(streams[at]), expected(at + 1, count))
      })
    }

    await t.test(`${name}: a death ends each open stream, after the items that are still at a step`, async (t) => {
      journal.hold('right')
      journal.hold(name, 103, 202)
      const streams = [start(`${name}_fork`, 1, { dies: 103 }), start(`${name}_relay`, 2)]
      await journal.has('right entered', 3)
      const failures = () => Number(runtime.statistics(name)[0].inference_stats.fail.count)
      const before = failures()
      journal.release(name, 103)
      await until(() => failures() === before + 2, 'both streams to fail')
      journal.releaseAll()
      t.same(await items(streams[0]), [202, 204, 'INTERNAL'])
      t.match(streams[0].failure.message, RegExp(`in ensemble '${name}_fork', step .*'${name}'`))
      t.same(await items(streams[1]), [402, 'INTERNAL'])
    })

    await t.test(`${name}: its replacement serves, and loses no item by dying right after a send`, async (t) => {
      t.same(await items(start(`${name}_line`, 1, { count: 30, dies: 121 })), [...itemsOf(1, 20), 'INTERNAL'])
      t.same(await items(start(`${name}_chain`, 1, { dies: 103 })), [...chained(1, 2).slice(0, 6), 'INTERNAL'])
    })
  }
})
