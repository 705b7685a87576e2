// Sequences of remote models, with real servers on the far side.
import t from 'tap'
import { COUNT, iterative } from '../../runtime/test/iterative-support.ts'
import { ensemble, javascript, pipe, row, serve, until, values } from '../../runtime/test/support.ts'
import { DECLARED, loadError, openStream, remote } from './remote-support.ts'
import { serveHttp } from './support.ts'

const TOTAL = `const totals = new Map()
export function execute({ inputs, sequence: { id, start } }) {
  totals.set(id, (start ? 0 : totals.get(id)) + inputs.X.data[0])
  return { Y: { shape: [1, 1], data: [totals.get(id)] } }
}`
function total(idType?) {
  const control = `control_input { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_${idType} } }`
  const extra = `sequence_batching { max_sequence_idle_microseconds: 600000000 oldest {} ${idType ? control : ''} }`
  return javascript(TOTAL, { extra })
}
const urlOf = ({ port }) => `127.0.0.1:${port}`
const add = async ({ infer }, model, x, sequence) => values(await infer(model, { X: row(x) }, { sequence }))[0]

t.test('clients that use one id do not share state, whatever type the far model gives its ids', async (t) => {
  const models = { plain: total(), narrow: total('INT32'), text: total('STRING'), above: ensemble(pipe('narrow')) }
  const url = urlOf(await serveHttp(t, models))
  const names = Object.keys(models)
  const remotes = Object.fromEntries(
    names.flatMap((model) => [model, `${model}_too`].map((name) => [name, remote(url, { model })])),
  )
  const [one, other] = [await serve(t, remotes), await serve(t, remotes)]
  for (const name of names) {
    const round = (flags) =>
      Promise.all([
        add(one, name, 1, { id: 7, ...flags }),
        add(one, name, 10, { id: '7', ...flags }),
        add(one, `${name}_too`, 100, { id: 7, ...flags }),
        add(other, name, 1000, { id: 7, ...flags }),
      ])
    await round({ start: true })
    t.same(await round({ end: true }), [2, 20, 200, 2000], name)
  }
})

t.test('a sequence starts at an address that is not draining, and a live one stays', async (t) => {
  const models = { total: total(), above: ensemble(pipe('total')) }
  const [a, b] = [await serveHttp(t, models), await serveHttp(t, models)]
  const urls = [a, b].map(urlOf)
  const near = await serve(t, { total: remote(urls), above: remote(urls, {}, DECLARED) })
  const all = (ids, flags) =>
    Promise.all(['total', 'above'].flatMap((model) => ids.map((id) => add(near, model, 1, { id, ...flags }))))
  await all([1, 2], { start: true })
  const live = a.runtime.countSequences()
  t.ok(live > 0)

  // A check that began before the drain may be answered after it, but the one that follows it has seen the drain.
  const checks = { total: 0, above: 0 }
  a.runtime.drain()
  const find = a.runtime.find.bind(a.runtime)
  const model = a.runtime.model.bind(a.runtime)
  a.runtime.find = (name, version) => (checks[name]++, find(name, version))
  a.runtime.model = (name, version) => (checks[name]++, model(name, version))
  await until(() => checks.total > 4 && checks.above > 4)

  await all([3, 4, 5], { start: true })
  t.equal(a.runtime.countSequences(), live)
  t.same(await all([1, 2, 3, 4, 5], { end: true }), new Array(10).fill(2))
})

t.test('an iterative far model is called as a stateless one', async (t) => {
  const counting = iterative('return again() if at < x else item(at)', { decoupled: false, maxBatchSize: 8 })
  const far = await serveHttp(t, { m: counting, streaming: iterative(COUNT) })
  const [url, model] = [urlOf(far), 'm']
  const models = {
    m: remote(url),
    declared: remote(url, { model }, DECLARED),
    batched: remote(url, { model }, `${DECLARED} dynamic_batching {}`),
    above: ensemble(pipe('m', 'declared')),
    streaming: remote(url),
    copied: remote(url, { model }, `${DECLARED} sequence_batching { iterative_sequence: true }`),
  }
  const near = await serve(t, models, { exitOnError: false })
  const counts = [8, 0, 3, 5, 1, 7, 2]
  for (const name of ['m', 'declared', 'above']) {
    t.same(await Promise.all(counts.map((x) => add(near, name, x, undefined))), counts, name)
  }
  t.equal(await add(near, 'm', 4, { id: 7, start: true }), 4)
  await t.rejects(add(near, 'm', 4, { id: 7 }), /must specify the START flag/, 'an id needs START, as it does there')
  t.equal((await openStream(near.runtime, 'streaming', { X: row(3) }).ended).items.length, 3)
  t.match(loadError(near.log, 'batched'), /one row at a time.*cannot have 'dynamic_batching'/)
  t.match(loadError(near.log, 'copied'), /leaves 'iterative_sequence' to the far side/)
})
