// What a far Consort tells a remote model beyond KServe's protocol.
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, row, serve, until, values } from '../../runtime/test/support.ts'
import { Secrets } from '../dist/access/secrets.js'
import { DECLARED, farSide, remote } from './remote-support.ts'
import { serveHttp } from './support.ts'

const X = { X: row(5) }
const BODY = JSON.stringify({ inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [5] }] })
const urlOf = ({ port }) => `http://127.0.0.1:${port}`
const RELAY = `export const execute = async ({ inputs }, { infer }) => (await infer('narrow', inputs)).outputs`
const held = await farSide(t)
const far = await serveHttp(t, {
  add: onnx(addGraph()),
  narrow: remote(
    held.url,
    { connections: 1 },
    `${DECLARED} dynamic_batching { default_queue_policy { max_queue_size: 1 } }`,
  ),
  relay: javascript(RELAY),
  pipeline: ensemble(pipe('add', 'narrow')),
})
const other = await serveHttp(
  t,
  { add: onnx(addGraph(100)) },
  { gate: { keys: { inference: { current: new Secrets(['right']) } } } },
)
Object.assign(process.env, { RIGHT_KEY: 'right', WRONG_KEY: 'not-that' })

t.test('only a request that no model has run for is safe to send again', async (t) => {
  const post = async (model) => {
    const response = await fetch(`${urlOf(far)}/v2/models/${model}/infer`, { method: 'POST', body: BODY })
    return [response.status, response.headers.get('consort-retry'), (await response.json()).error]
  }
  held.script = [() => {}]
  const running = post('narrow')
  await until(() => held.seen.length === 1)
  const rivals = [post('narrow'), post('narrow')]
  t.match(await Promise.race(rivals), [503, /^safe$/, /^Exceeds maximum queue size/])
  t.match(await post('absent'), [404, /^safe$/, /^Request for unknown model/])
  t.match(await post('pipeline'), [503, 'unsafe', /Exceeds maximum queue size/])
  t.match(await post('relay'), [503, 'unsafe', /Exceeds maximum queue size/])
  held.seen[0].echo()
  await Promise.all([running, ...rivals])
})

t.test('a wrong key is named as the cause', async (t) => {
  const { infer } = await serve(t, { add: remote(urlOf(other), { api_key_env: 'WRONG_KEY' }, DECLARED) })
  await t.rejects(infer('add', X), { message: /401: the API key is not valid .*check its 'api_key_file'/ })
})

t.test("the status has no path that the far side's error had", async (t) => {
  const loud = await farSide(t)
  loud.metadata = { inputs: [{ name: '/etc/private/x.py', datatype: 'FP32', shape: [-1, 1] }] }
  const models = { m: remote([held.url, loud.url], {}, DECLARED) }
  loud.isReady = false
  const near = await serveHttp(t, models, { runtime: { redactsErrors: true } })
  loud.isReady = true
  const status = async () => JSON.stringify(await near.client.status())
  await until(async () => (await status()).includes('x.py'))
  t.notMatch(await status(), '/etc/private')
})

t.test('the status has the addresses of a model that has lost them all', async (t) => {
  const near = await serveHttp(t, { add: remote(urlOf(other), { api_key_env: 'WRONG_KEY' }, DECLARED) })
  t.match((await near.client.status()).models, [
    { state: 'UNAVAILABLE', loaded: { outage: 'total', addresses: [{ url: urlOf(other), problem: /401/ }] } },
  ])
})

t.test('an address that drains gets calls only while no other is ready', async (t) => {
  const { infer, runtime } = await serve(t, { add: remote([far, other].map(urlOf), { api_key_env: 'RIGHT_KEY' }) })
  const answers = async () => [values(await infer('add', X))[0], values(await infer('add', X))[0]].sort().join()
  t.equal(await answers(), '105,6')
  far.runtime.drain()
  await until(async () => (await answers()) === '105,105')
  t.equal(await answers(), '105,105')
  await other.runtime.close()
  await until(() => runtime.model('add').status().outage === 'partial')
  t.equal(await answers(), '6,6')
})
