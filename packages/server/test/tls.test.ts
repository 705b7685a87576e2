import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { connect as connectTls } from 'node:tls'
import { Client } from '@consort/client'
import { openTls, startGrpc, startHttp } from '@consort/server'
import t from 'tap'
import { recordingLog, repository, serve } from '../../runtime/test/support.ts'
import { certify } from './certificates.ts'
import { echo, FRONT_OPTIONS } from './support.ts'

const folder = repository(t)
const ca = certify(folder, 'ca')
const [own, client, stranger] = [certify(folder, 'server', ca), certify(folder, 'client', ca), certify(folder, 'other')]
const { runtime } = await serve(t, { echo })
const log = recordingLog()

const open = (cert, key, clientCa?) => {
  const files = { cert: { flag: '--cert', path: cert }, key: { flag: '--key', path: key } }
  return openTls({ ...files, clientCa: clientCa && { flag: '--ca', path: clientCa } }, log)
}

async function listen(t, start, more = {}) {
  const tls = open(own.certPath, own.keyPath, ca.certPath)
  const front = await start(runtime, { ...FRONT_OPTIONS, maxInputBytes: 1000, log, tls, ...more })
  t.teardown(() => (front.destroy(), front.close()))
  return { front, port: front.addresses[0].port }
}

t.test('a file that will not do is named, with what is wrong', async (t) => {
  const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name))
  const damaged = write('damaged', String(ca.cert).replace(/\n.*\n/, '\n'))
  const locked = write('locked', String(own.key).replaceAll('PRIVATE', 'ENCRYPTED PRIVATE'))
  for (const [message, ...paths] of [
    [/--cert cannot be read: no such file/, join(folder, 'none'), own.keyPath],
    [/--cert holds no certificate/, own.keyPath, own.certPath],
    [/--key holds no private key/, own.certPath, own.certPath],
    [/--key has a passphrase/, own.certPath, locked],
    [/--key is not that of the first certificate/, own.certPath, client.keyPath],
    [/--ca holds no certificate/, own.certPath, own.keyPath, write('empty', '')],
    [/certificate 1 in the file of --ca is damaged/, own.certPath, own.keyPath, damaged],
  ]) {
    t.throws(() => open(...paths), { message })
  }
})

t.test('only a client with a certificate from the authority is served', async (t) => {
  const { port } = await listen(t, startHttp, { maxInputBytes: 1 << 24 })
  const data = Uint8Array.from({ length: 1 << 20 }, (_, at) => at % 251)
  const ask = async (tls, scheme = 'https') => {
    const caller = new Client(`${scheme}://127.0.0.1:${port}`, { tls })
    return caller.infer('echo', { UINT8: { shape: [data.length], data } }).finally(() => caller.close())
  }
  t.ok(Buffer.from(data).equals((await ask({ ...client, ca: ca.cert })).outputs.UINT8_OUT.data))
  for (const tls of [{ ca: ca.cert }, { ...stranger, ca: ca.cert }, client])
    await t.rejects(ask(tls), { code: 'UNAVAILABLE' })
  await t.rejects(ask({}, 'http'), { code: 'UNAVAILABLE' })
  await t.rejects(ask({ ca: ca.cert }, 'http'), { message: /not an https URL/ })
})

for (const [start, protocol] of [
  [startHttp, 'http/1.1'],
  [startGrpc, 'h2'],
]) {
  const closing = (socket) =>
    new Promise((resolve) =>
      socket
        .on('error', () => {})
        .on('close', resolve)
        .resume(),
    )
  const secure = async (port) => {
    const socket = connectTls({ ...client, ca: ca.cert, host: '127.0.0.1', port, ALPNProtocols: ['h2', 'http/1.1'] })
    await once(socket.resume(), 'session')
    return socket
  }

  t.test(`${protocol}: a handshake that drags on is ended, and one that is over is not`, async (t) => {
    const { port } = await listen(t, start, { stallTimeoutMs: 400 })
    const done = await secure(port)
    const slow = connect(port, '127.0.0.1')
    slow.write(Buffer.from([22, 3, 1, 60, 0]))
    const drip = setInterval(() => slow.write('a'), 20)
    await closing(slow)
    clearInterval(drip)
    t.same([done.alpnProtocol, done.closed], [protocol, false])
    done.destroy()
  })

  t.test(`${protocol}: closing does not wait for a handshake`, async (t) => {
    const { front, port } = await listen(t, start)
    const silent = connect(port, '127.0.0.1')
    const closed = closing(silent)
    // Connections are accepted in order.
    ;(await secure(port)).destroy()
    const done = front.close()
    const limit = AbortSignal.timeout(8000)
    await Promise.race([Promise.all([done, closed]), once(limit, 'abort')])
    t.notOk(limit.aborted)
  })
}
