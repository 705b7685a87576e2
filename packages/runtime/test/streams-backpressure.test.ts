// The limits, as the models see them. Each bound is checked over the whole journal, so a slow machine cannot break it.
import t from 'tap'
import { itemsOf, overlapping } from './streams-models.ts'
import { items, journal, js, line, py, serveCases } from './streams-support.ts'

const LIMITS = [1, 3]
const BUDGET_BYTES = 32 << 20
const MOST_ITEMS = 1024
const MOST_UNMEASURED_ITEMS = 64
const WINDOW = 64

/** The models could all take far more at once than any limit allows. */
const LANGUAGES = {
  Python: {
    source: py.producer({ from: 'own_thread' }),
    step: py.worker({ isAsync: true, ...overlapping(100) }),
  },
  JavaScript: { source: js.producer(overlapping(100)), step: js.worker(overlapping(100)) },
}

for (const [language, models] of Object.entries(LANGUAGES)) {
  t.test(language, async (t) => {
    const limited = Object.fromEntries(LIMITS.map((limit) => [`limit_${limit}`, line(['source', 'step'], limit)]))
    const ensembles = {
      ...limited,
      unlimited: line(['source', 'step']),
      inner: line(['source']),
      outer: line(['inner', 'step'], 3),
    }
    const { start } = await serveCases(t, { ...models, ...ensembles }, { memoryBudget: BUDGET_BYTES })

    /** Passes a request through both models, which gives a producer that is not paused the time to show it. */
    async function roundTrip() {
      await items(start('source', 0, { count: 0 }))
      await items(start('step', 0))
    }

    for (const limit of LIMITS) {
      await t.test(`a limit of ${limit} on the items at a step makes the producer wait in send`, async (t) => {
        const all = itemsOf(1, 12)
        journal.hold('step', ...all)
        const stream = start(`limit_${limit}`, 1, { count: all.length })
        for (const [done, value] of all.entries()) {
          await journal.has('step entered', Math.min(done + limit, all.length))
          await journal.has('source sending', Math.min(done + limit + 1, all.length))
          journal.release('step', value)
        }
        t.same(await items(stream), all)
        t.equal(journal.lead('step entered', 'step left'), limit)
        t.equal(journal.lead('source sent', 'step left'), limit, 'a send returns once its item has a permit')
        t.equal(journal.lead('source sending', 'step left'), limit + 1)
      })

      await t.test(`a limit of ${limit} on the requests that run, whose items share the permits`, async (t) => {
        const xs = [1, 2, 3, 4, 5, 6, 7, 8]
        journal.hold('step')
        const streams = xs.map((x) => start(`limit_${limit}`, x, { count: 8 }))
        await journal.has('source started', limit)
        await journal.has('step entered', limit)
        await journal.has('source sending', 2 * limit)
        t.same(journal.values('source started').sort(), xs.slice(0, limit))
        journal.release('step')
        for (const [at, x] of xs.entries()) t.same(await items(streams[at]), itemsOf(x, 8))
        t.equal(journal.lead('source started', 'source ended'), limit)
        t.equal(journal.lead('step entered', 'step left'), limit)
      })
    }

    await t.test('with no limit, small items overlap freely', async (t) => {
      journal.hold('step')
      const stream = start('unlimited', 1, { count: 300 })
      await journal.has('step entered', MOST_UNMEASURED_ITEMS)
      await journal.has('source sending', MOST_UNMEASURED_ITEMS - 1 + WINDOW)
      t.ok(journal.values('source sending').length <= MOST_UNMEASURED_ITEMS + WINDOW)
      journal.release('step')
      t.same(await items(stream), itemsOf(1, 300))
    })

    await t.test('with no limit, the budget pauses a stream of twice its size', async (t) => {
      const itemBytes = BUDGET_BYTES / 128
      const [count, fitting] = [256, BUDGET_BYTES / 16 / itemBytes]
      journal.hold('step', ...itemsOf(1, count))
      const stream = start('unlimited', 1, { count, width: itemBytes / 4 })
      await journal.has('step entered', fitting - 1)
      await roundTrip()
      t.ok(journal.values('source sending').length <= fitting + 1)
      journal.releaseAll()
      t.same(await items(stream), itemsOf(1, count))
    })

    await t.test('a reader that stops pauses its producer, and leaves the permits to others', async (t) => {
      const count = 1200
      const stopped = start('limit_3', 100, { count }, { paused: true })
      await stopped.hears(MOST_ITEMS)
      const others = itemsOf(1, 6)
      journal.hold('step', ...others)
      const other = start('limit_3', 1, { count: others.length })
      await journal.has('step entered', MOST_ITEMS + 3)
      t.same(journal.values('step entered').slice(MOST_ITEMS).sort(), others.slice(0, 3))
      journal.releaseAll()
      t.same(await items(other), others)
      t.ok(journal.values('source sending').length - others.length <= MOST_ITEMS + 1)
      stopped.resume()
      t.same(await items(stopped), itemsOf(100, count))
    })

    await t.test('the limit of an outer ensemble pauses a producer in a nested one', async (t) => {
      journal.hold('step', ...itemsOf(1, 50))
      const stream = start('outer', 1, { count: 50 })
      await journal.has('step entered', 3)
      await journal.has('source sending', 4)
      await roundTrip()
      const sent = journal.values('source sending').length
      t.ok(sent <= 3 + 2, `${sent} items: those at the step, and one at the end of each ensemble`)
      journal.releaseAll()
      t.same(await items(stream), itemsOf(1, 50))
    })
  })
}

t.test('a reader that stops is cancelled after the stall limit, which frees its producer', async (t) => {
  const producers = { python: py.producer(), javascript: js.producer() }
  const ensembles = { python_line: line(['python', 'step'], 1), javascript_line: line(['javascript', 'step'], 1) }
  const { start } = await serveCases(t, { ...producers, ...ensembles, step: js.worker() }, { stallTimeoutMs: 200 })
  for (const name of Object.keys(producers)) {
    await t.test(name, async (t) => {
      const stopped = start(`${name}_line`, 1, { count: 1e9 }, { paused: true })
      const next = start(`${name}_line`, 2)
      const heard = await items(stopped)
      t.same(heard, [...itemsOf(1, heard.length - 1), 'CANCELLED'])
      t.match(stopped.failure.message, /--stall-timeout-secs/)
      t.same(await items(next), itemsOf(2), 'the only permit and instance are free, though nothing was read')
      t.same(journal.values(`${name} cancelled`), [1])
      stopped.resume()
    })
  }
})
