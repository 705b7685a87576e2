import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, repository, step } from '../../runtime/test/support.ts'
import { serveHttp } from './support.ts'

const slow = javascript(`export async function execute({ inputs: { X } }) {
  if (X.data[0] < 0) throw new Error('negative')
  await new Promise((resolve) => setTimeout(resolve, 20))
  return { Y: X }
}`)

const row = (x) => ({ datatype: 'FP32', shape: [1, 1], data: [x] })

const consoleFolder = repository(t)
writeFileSync(join(consoleFolder, 'index.html'), '<!doctype html>')
writeFileSync(join(consoleFolder, 'app.js'), 'export {}')
writeFileSync(join(consoleFolder, 'notes.secret'), 'no')

const models = {
  add: onnx(addGraph()),
  slow,
  inner: ensemble(pipe('slow')),
  chain: ensemble(pipe('add', 'add', 'add')),
  outer: ensemble(pipe('add', 'inner')),
  broken: ensemble([step('nobody', 'X', 'Y')]),
}
const { call, client } = await serveHttp(t, models, { exitOnError: false, consoleFolder })
const statusOf = async (model) => (await call('/v2/consort/status')).json().models.find(({ name }) => name === model)

t.test("a step's counts are its own, whoever else calls its model and whether or not it was chained", async (t) => {
  for (let i = 0; i < 40; i++) await client.infer('chain', { X: row(i) })
  await client.infer('add', { X: row(0) })
  const { loaded } = await statusOf('chain')
  t.match(loaded, { backend: 'ensemble', decoupled: false, stateful: false, succeeded: 40, failed: 0, waiting: 0 })
  t.same(
    loaded.steps.map(({ number, succeeded, total_us }) => [number, succeeded, total_us > 0]),
    [1, 2, 3].map((number) => [number, 40, true]),
  )
  t.equal((await statusOf('add')).loaded.succeeded, 121)
})

t.test("a nested ensemble's time and failures go to the step that calls it", async (t) => {
  await client.infer('outer', { X: row(1) })
  await t.rejects(client.infer('outer', { X: row(-5) }), /negative/)
  const [first, second] = (await statusOf('outer')).loaded.steps
  t.match(first, { succeeded: 2, failed: 0 })
  t.match(second, { succeeded: 1, failed: 1 })
  t.ok(second.total_us - second.queue_us >= 19_000, 'the sleep is in it')
})

t.test('a model that failed to load has its reason and no counts', async (t) => {
  const broken = await statusOf('broken')
  t.match(broken, { state: 'UNAVAILABLE', reason: /nobody/ })
  t.equal(broken.loaded, undefined)
})

t.test('only an ensemble has a graph', async (t) => {
  const { steps, edges } = (await call('/v2/models/outer/versions/1/graph')).json()
  t.match(steps, [{ model: 'add' }, { model: 'inner', backend: 'ensemble' }])
  t.same(edges.map(({ from, to }) => `${from}>${to}`).sort(), ['0>1', '1>2', '2>0'])
  t.match((await call('/v2/models/add/graph')).json(), { error: /not an ensemble/ })
})

t.test("the console's files", async (t) => {
  const page = await call('/')
  t.equal(String(page.body), '<!doctype html>')
  t.match(page.headers, { 'content-type': /^text\/html/, 'content-security-policy': /default-src 'none'/ })
  t.match(await call('/', undefined, { 'if-none-match': page.headers.etag }), { status: 304, body: { length: 0 } })
  const script = await call('/console/app.js', undefined, { 'accept-encoding': 'gzip' })
  t.equal(String(gunzipSync(script.body)), 'export {}')
  for (const path of ['/console/', '/console/notes.secret', '/console/../index.html', '/console/%2e%2e/app.js']) {
    t.equal((await call(path)).status, 404, path)
  }
})

t.test('with no folder there is no console', async (t) => {
  t.equal((await (await serveHttp(t, {})).call('/')).status, 404)
})
