import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import t from 'tap'
import { systemClock } from '../dist/clock.js'
import { repository } from './support.ts'

const after = (us, callback) => systemClock.at(systemClock.nowUs() + us, callback)
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)

async function listen(t, onData) {
  const path = join(repository(t), 'socket')
  const server = createServer((socket) =>
    socket
      .on('data', onData)
      .on('error', () => {})
      .unref(),
  )
  await once(server.listen(path), 'listening')
  t.teardown(() => void server.close())
  return { server, path }
}

t.test('a timer comes after the message that was waiting in a socket', async (t) => {
  for (const delayUs of [100, 2000]) {
    const events = []
    const { server, path } = await listen(t, () => (events.push('message'), timer.cancel()))
    const client = connect(path)
    await Promise.all([once(server, 'connection'), once(client, 'connect')])
    await nextTurn()
    const timer = after(delayUs, () => events.push('expired'))
    client.end('a')
    block(4)
    await new Promise((resolve) => after(delayUs, resolve))
    t.same(events, ['message'])
  }
})

t.test('after a long turn, it also comes after those of connections that have not been accepted', async (t) => {
  let messages = 0
  const { path } = await listen(t, () => messages++)
  const seen = new Promise((resolve) => after(1000, () => resolve(messages)))
  execFileSync(process.execPath, [
    '-e',
    `for (let i = 0; i < 20; i++) net.connect(process.argv[1]).on('finish', function () { this.destroy() }).end('a')`,
    path,
  ])
  block(1000)
  t.equal(await seen, 20)
})

t.test('a timer is never early', async (t) => {
  for (const delayUs of [0, 100, 900, 1900]) {
    const dueUs = systemClock.nowUs() + delayUs
    await new Promise((resolve) => systemClock.at(dueUs, resolve))
    t.ok(systemClock.nowUs() >= dueUs)
  }
})
