// Replicas on loopback addresses of their own, behind the shipped HAProxy config, with a name server that plays
// the part of a headless Service.
import { spawn, spawnSync } from 'node:child_process'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { startServer } from '../../packages/cli/test/support.ts'
import { until } from '../../packages/runtime/test/support.ts'
import { freePorts } from '../ports.ts'
import { fromRoot } from './support.ts'

export const HAPROXY = ['haproxy', '/usr/sbin/haproxy'].find((path) => spawnSync(path, ['-v']).status === 0)
/** Other tests take their ports on 127.0.0.1, so one that is free here stays free. */
const PROXY_HOST = '127.0.0.20'

/** Answers every question for A records with `hosts`, as they are at the time. */
async function startNameServer(t, hosts) {
  const socket = createSocket('udp4', (query, { port, address }) => {
    const questionEnd = query.indexOf(0, 12) + 5
    const found = query.readUInt16BE(questionEnd - 4) === 1 ? [...hosts] : []
    const head = [query[0], query[1], 0x84, 0, 0, 1, 0, found.length, 0, 0, 0, 0]
    // The question's name, type A, class IN, one second to live, and four bytes.
    const records = found.flatMap((host) => [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...host.split('.').map(Number)])
    socket.send(Buffer.from([...head, ...query.subarray(12, questionEnd), ...records]), port, address)
  })
  await once(socket.bind(0, '127.0.0.1'), 'listening')
  t.teardown(() => socket.close())
  return `127.0.0.1:${socket.address().port}`
}

export async function startCluster(t, modelRepository) {
  const [httpPort, grpcPort] = await freePorts(2, PROXY_HOST)
  const hosts = new Set()
  const [http, grpc] = [httpPort, grpcPort].map((port) => `${PROXY_HOST}:${port}`)
  const env = {
    PATH: process.env.PATH,
    REPLICAS: 'replicas.test',
    NAMESERVER: await startNameServer(t, hosts),
    HTTP_BIND: http,
    GRPC_BIND: grpc,
    HTTP_PORT: httpPort,
    GRPC_PORT: grpcPort,
    CHECK_INTERVAL: '100ms',
  }
  const config = fromRoot('scripts/deploy/kubernetes/proxy/haproxy.cfg')
  const proxy = spawn(HAPROXY, ['-db', '-f', config], { env, stdio: ['ignore', 'pipe', 'pipe'] })
  t.teardown(() => proxy.kill('SIGKILL'))
  const lines = []
  for (const output of [proxy.stdout, proxy.stderr]) createInterface(output).on('line', (line) => lines.push(line))

  /** A replica's model gives its `name` with each answer. */
  async function startReplica(name, host, flags) {
    const place = [`--host=${host}`, `--http-port=${httpPort}`, `--grpc-port=${grpcPort}`]
    const options = { env: { ...process.env, REPLICA: name } }
    const server = await startServer(t, modelRepository, [...place, ...flags], options)
    if (proxy.exitCode !== null) throw new Error(`HAProxy has ended:\n${lines.join('\n')}`)
    hosts.add(host)
    /** Resolves when the proxy has found it not ready, or gone. */
    const terminate = async () => {
      const from = lines.length
      hosts.delete(host)
      server.child.kill('SIGTERM')
      const isDown = (front) => lines.slice(from).some((line) => new RegExp(`^Server ${front}/\\w+ is DOWN`).test(line))
      await until(() => isDown('http') && isDown('grpc'), `the proxy to miss replica ${name}`)
    }
    return { ...server, name, terminate }
  }
  return { http, grpc, startReplica }
}
