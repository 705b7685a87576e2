import { once } from 'node:events'
import { createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import t from 'tap'
import { recordingLog, repository, serve, until } from '../../runtime/test/support.ts'
import { ask, connectGrpc, MODELS } from '../../server/test/grpc-support.ts'
import { addServeFlags } from '../dist/flags/index.js'
import { startFronts } from '../dist/fronts.js'
import { FREE_PORTS, launch } from './support.ts'

t.test('gRPC alone serves on loopback, and SIGTERM lets a stream finish', async (t) => {
  const flags = ['--allow-http=false', '--grpc-infer-response-compression-level=low', '--grpc-keepalive-time=20']
  const server = launch(t, ['serve', '--model-repository', repository(t, MODELS), ...FREE_PORTS, ...flags])
  const { port, msg } = await server.logged(/Started GRPCInferenceService at/)
  t.match(msg, /at 127\.0\.0\.1:\d+( and \[::1\]:\d+)?$/)
  const { stream, call, session } = await connectGrpc(t, `127.0.0.1:${port}`)
  await once(session, 'ping')

  const compressed = stream({ 'grpc-accept-encoding': 'gzip' })
  compressed.send(ask('count', 1, { parameters: { width: { int64_param: 100_000 } } }))
  await compressed.has(1)
  t.ok(compressed.messages[0].wireBytes < 10_000)

  const long = stream({}, { paused: true })
  long.stream.end(long.frame(ask('count', 10_000)))
  await once(long.stream, 'response')
  t.match(await call('ServerLive'), { live: true })
  server.child.kill('SIGTERM')
  await until(() => session.closed)
  // Long enough for a ping to fall due on the draining connection.
  await sleep(100)
  long.stream.resume()
  t.equal(await long.status, 'OK')
  t.equal(long.messages.length, 10_000)
  t.equal(await server.status, 0)
  t.notMatch(server.lines.join(), /HTTPService/)
})

t.test('a default gRPC port that is taken stops the server, unless --http-port alone was moved', async (t) => {
  const { runtime } = await serve(t, { add: MODELS.add })
  const other = createServer().listen(0, '127.0.0.1')
  await once(other, 'listening')
  t.teardown(() => other.close())
  const { port } = other.address()

  /** With the other server's port as the default. */
  async function start(...args) {
    const flags = addServeFlags(new Command()).parse(
      ['--host=127.0.0.1', '--http-port=0', '--allow-metrics=false', ...args],
      { from: 'user' },
    )
    const log = recordingLog()
    const fronts = await startFronts(runtime, flags.opts(), { http: {}, grpc: {} }, '1', log, port)
    await Promise.all([...fronts.values()].map((front) => front.close()))
    return [...fronts.keys(), ...log.lines.map(({ level, message }) => `${level}: ${message}`)].join()
  }
  const withoutGrpc = RegExp(`^HTTPService,warn: gRPC is off, because port ${port} is in use`)
  t.match(await start(), withoutGrpc, 'to another server')
  await t.rejects(start(`--grpc-port=${port}`), { message: /the port is in use/ }, 'unless it was asked for')
  await t.rejects(start('--allow-http=false'), { message: /the port is in use/ }, 'or is the only one')
  const onGrpcPort = { message: RegExp(`port ${port} .* is in use`) }
  await t.rejects(start('--http-port=8000'), onGrpcPort, 'or HTTP is on its own default port')
  await t.rejects(start('--metrics-port=0'), onGrpcPort, 'or another port was moved too')
  t.equal(await start('--allow-grpc=false'), 'HTTPService')
  await once(other.close(), 'close')
  t.equal(await start(), 'GRPCInferenceService,HTTPService')
  t.match(await start(`--http-port=${port}`), withoutGrpc, "and to the server's own HTTP")
})
