import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { text } from 'node:stream/consumers'
import { Client } from '@consort/client'
import t from 'tap'
import { ensemble, javascript, pipe, repository, row, until, values } from '../../runtime/test/support.ts'
import { ask, connectGrpc } from '../../server/test/grpc-support.ts'
import { COMMAND, FREE_PORTS, launch, startServer } from './support.ts'

const TOTAL = javascript(
  `let total = 0
  export const execute = ({ inputs }) => ({ Y: { shape: [1, 1], data: [(total += inputs.X.data[0])] } })
  export const finalize = () => console.log('finalized')`,
  { maxBatchSize: 1, extra: 'sequence_batching { max_sequence_idle_microseconds: 600000000 }' },
)
const ECHO = javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })')
const NEVER_LOADS = javascript(`export function execute() {}
  export const initialize = () => new Promise(() => (console.log('loading'), setInterval(() => {}, 1000)))`)

async function withLiveSequence(t, flags) {
  const server = await startServer(t, repository(t, { total: TOTAL, echo: ECHO }), flags)
  const client = new Client(server.url)
  t.teardown(() => client.close())
  const add = async (x, marks = {}) =>
    values(await client.infer('total', { X: { ...row(x), datatype: 'FP32' } }, { sequence: { id: 1, ...marks } }))[0]
  await add(1, { start: true })
  return { ...server, client, add }
}

t.test('a drain is not ready, is live, serves, sends connections away and waits for a sequence', async (t) => {
  const server = await withLiveSequence(t, ['--drain-secs=1', '--drain-sequences-secs=600'])
  const address = `127.0.0.1:${(await server.logged(/Started GRPC/)).port}`
  const early = await connectGrpc(t, address)
  const [watch, stream] = [early.open('Watch'), early.stream()]
  watch.stream.end(watch.frame({}))
  await watch.has(1)
  const sentAway = once(early.session, 'goaway')
  const agent = new Agent({ keepAlive: true })
  const poke = async () => {
    const outgoing = request(`${server.url}/v2`, { agent }).end()
    const [response] = await once(outgoing, 'response')
    await text(response)
    return [response.statusCode, outgoing.reusedSocket, response.headers.connection === 'close']
  }
  t.same(await poke(), [200, false, false])

  server.child.kill('SIGTERM')
  await server.logged(/draining/)
  t.same([await server.client.isReady(), await server.client.isLive()], [false, true])
  t.same(await poke(), [200, true, true], 'an idle connection gets one more answer, which says that it is the last')
  await watch.has(2)
  t.same(
    watch.messages.map(({ status }) => status),
    [1, 2],
    'SERVING, and then NOT_SERVING',
  )

  t.match(await sentAway, [0, 2 ** 31 - 1], 'the first GOAWAY refuses no call')
  t.match(await server.logged(/for live sequences/), { sequences: 1 })
  stream.send(ask('echo', 5))
  await stream.has(1)
  t.same(stream.lines(), ['echo5 5 final'], 'an open stream goes on')
  const late = await connectGrpc(t, address)
  t.match(await Promise.all(['Check', 'ServerReady', 'ServerLive'].map((name) => late.call(name))), [
    { status: 2 },
    { ready: false },
    { live: true },
  ])
  t.equal(await server.infer('echo', 7), 7)
  t.same([await server.add(2), await server.add(3, { end: true })], [3, 6])
  t.equal(await server.status, 0)
  t.equal(server.log().at(-1).msg, 'finalized')
})

t.test('with no flag, a live sequence reaches its END', async (t) => {
  const server = await withLiveSequence(t, [])
  server.child.kill('SIGTERM')
  await server.logged(/for live sequences/)
  await t.rejects(server.add(1, { id: 2, start: true }), { code: 'UNAVAILABLE', message: /no new sequence/ })
  t.same([await server.add(2), await server.add(3, { end: true })], [3, 6])
  t.equal(await server.status, 0)
})

for (const flag of ['--drain-sequences-secs=1', '--exit-timeout-secs=1']) {
  t.test(`a sequence that does not end is cut off after ${flag}`, async (t) => {
    const server = await withLiveSequence(t, [flag])
    server.child.kill('SIGTERM')
    t.equal(await server.status, 0)
    t.match(await server.logged(/cut off/), { level: 'warn', sequences: 1 })
  })
}

t.test('SIGINT does not drain', async (t) => {
  const server = await withLiveSequence(t, ['--drain-secs=600'])
  server.child.kill('SIGINT')
  t.equal(await server.status, 0)
})

t.test('a signal during the first load gives it up, and finalizes what has loaded', async (t) => {
  const folder = repository(t, { total: TOTAL, never: NEVER_LOADS, e: ensemble(pipe('never')) })
  const server = launch(t, ['serve', '--model-repository', folder, ...FREE_PORTS, '--drain-secs=600'])
  await server.logged(/successfully loaded 'total'/)
  await server.logged(/^loading/)
  server.child.kill('SIGTERM')
  t.equal(await server.status, 0)
  t.equal(server.log().at(-1).msg, 'finalized')
  t.same(
    server.log().filter(({ level, msg }) => level !== 'info' || /^Started/.test(msg)),
    [],
  )
})

const NAMESPACE = ['--map-root-user', '--pid', '--fork', '--kill-child']
const skip = spawnSync('unshare', [...NAMESPACE, 'true']).status !== 0 && 'unshare cannot make a PID namespace here'

t.test('as process 1 it drains on SIGTERM, and a second one ends it', { skip }, async (t) => {
  const args = ['serve', '--model-repository', repository(t, { echo: ECHO }), ...FREE_PORTS, '--drain-secs=600']
  const outer = spawn('unshare', [...NAMESPACE, process.execPath, COMMAND, ...args], {
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  t.teardown(() => outer.kill('SIGKILL'))
  let log = ''
  outer.stderr.on('data', (chunk) => (log += chunk))
  await until(() => log.includes('Started HTTPService'))
  const first = Number(spawnSync('pgrep', ['-P', String(outer.pid)]).stdout)
  if (!(first > 0)) throw new Error('the first process was not found')
  process.kill(first, 'SIGTERM')
  await until(() => log.includes('draining'))
  // One that follows the first closely counts as the same.
  const again = setInterval(() => spawnSync('kill', [String(first)]), 200)
  await until(() => outer.exitCode !== null).finally(() => clearInterval(again))
  t.equal(outer.exitCode, 143)
})
