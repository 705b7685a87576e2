// The streaming and the stateful example, called over HTTP as docs/examples.md does.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { repository, until } from '../../packages/runtime/test/support.ts'
import { serveHttp } from '../../packages/server/test/support.ts'
import { linkAvailable } from '../examples/available.ts'
import { fromRoot } from './support.ts'

const USED = ['slow_squares', 'counter', 'slow_square', 'running_total', 'multiplier', 'accumulator']
const folder = join(repository(t), 'models')
linkAvailable(
  fromRoot('models'),
  readdirSync(fromRoot('models')).filter((name) => !USED.includes(name)),
  folder,
)
const { port, statistics, memory } = await serveHttp(t, folder)

const manual = readFileSync(fromRoot('docs/examples.md'), 'utf8')
const bodiesFor = (route) =>
  [...manual.matchAll(new RegExp(`${route} -d '(.*?)'`, 'gs'))].map(([, body]) => JSON.parse(body))
const post = (route, body, signal?) =>
  fetch(`http://127.0.0.1:${port}/v2/models/${route}`, { method: 'POST', body: JSON.stringify(body), signal })
const eventsOf = async (response) => (await response.text()).trim().split('\n\n')

t.test('slow_squares streams every square in order, however many streams share its consumer', async (t) => {
  const route = 'slow_squares/generate_stream'
  const shown = await eventsOf(await post(route, bodiesFor(route)[0]))
  t.equal(shown.length, 3)
  t.ok(manual.includes(shown[0]), 'the manual shows the first event', { shown })

  const streams = Array.from({ length: 6 }, async () => eventsOf(await post(route, { count: 30, delay_ms: 1 })))
  for (const events of await Promise.all(streams)) {
    t.strictSame(
      events.map((event) => JSON.parse(event.slice('data: '.length))).map(({ number, square }) => [number, square]),
      Array.from({ length: 30 }, (_, index) => [index + 1, (index + 1) ** 2]),
    )
  }
  t.equal(statistics('slow_square').inference_stats.fail.count, 0)

  const bad = await post(route, { count: 1, delay_ms: -1 })
  t.match([bad.status, await bad.text()], [400, /delay_ms must be a number/])
})

t.test('a reader that leaves stops the count', async (t) => {
  const reader = new AbortController()
  const response = await post('slow_squares/generate_stream', { count: 2 ** 31 - 1, delay_ms: 1 }, reader.signal)
  t.equal(response.status, 200)
  reader.abort()
  await until(() => memory().requests === 0)
})

t.test('slow_square refuses what its queue cannot hold', async (t) => {
  const route = 'slow_square/generate'
  const callers = new AbortController()
  const body = { ...bodiesFor(route)[0], delay_ms: 10_000 }
  const refusals = []
  const calls = Array.from({ length: 12 }, async () => {
    const response = await post(route, body, callers.signal)
    refusals.push([response.status, await response.text()])
  })
  await until(() => refusals.length >= 3)
  callers.abort()
  await Promise.allSettled(calls)
  t.match(refusals.slice(0, 3), new Array(3).fill([503, /Exceeds maximum queue size/]))
})

t.test('running_total keeps a total for each sequence', async (t) => {
  const route = 'running_total/infer'
  const [first, last] = bodiesFor(route)
  const ring = async (body, id = body.parameters.sequence_id) => {
    const { outputs, parameters, error } = await (
      await post(route, { ...body, parameters: { ...body.parameters, sequence_id: id } })
    ).json()
    return error ?? [parameters.sequence_id, ...outputs.map(({ data }) => data[0])]
  }
  t.strictSame(
    [await ring(first), await ring(first, 2)],
    [
      ['till 1', 10, 10],
      [2, 10, 10],
    ],
  )
  t.strictSame(
    [await ring(last), await ring(last, 2)],
    [
      ['till 1', 6, 16],
      [2, 6, 16],
    ],
  )
  t.match(await ring(last), /must specify the START flag/)
})
