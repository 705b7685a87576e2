import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from 'consort/client'
import t from 'tap'
import { javascript, repository, row, tensor, until, values } from '../../packages/runtime/test/support.ts'
import { ask, connectGrpc } from '../../packages/server/test/grpc-support.ts'
import { HAPROXY, startCluster } from './cluster.ts'
import { fromRoot } from './support.ts'

const reason =
  process.platform !== 'linux' ? 'it needs the loopback addresses of Linux' : !HAPROXY && 'HAProxy is not installed'
const skip = !process.env.CONSORT_REQUIRE_PROXY && reason

const outputs = [tensor('Y', 'FP32', [2])]
const answer = (value) => `({ Y: { shape: [1, 2], data: [${value}, Number(process.env.REPLICA)] } })`
const MODELS = {
  double: javascript(`export const execute = ({ inputs }) => ${answer('2 * inputs.X.data[0]')}`, { outputs }),
  // A request that is lost or sent twice spoils every later total.
  total: javascript(
    `const totals = new Map()
    export function execute({ inputs, sequence: { id, start } }) {
      totals.set(id, (start ? 0 : totals.get(id)) + inputs.X.data[0])
      return ${answer('totals.get(id)')}
    }`,
    {
      outputs,
      extra: 'sequence_batching { max_sequence_idle_microseconds: 600000000 oldest { max_candidate_sequences: 64 } }',
    },
  ),
}

/** Each kind of client, as a function from a request to its value and the replica that gave it. */
async function connect(t, { http, grpc }) {
  const client = new Client(http)
  t.teardown(() => client.close())
  const overHttp = async (model, x, sequence?) =>
    values(await client.infer(model, { X: { ...row(x), datatype: 'FP32' } }, { sequence }))
  await until(() => client.isReady().catch(() => false), 'the proxy to find a replica')
  const { call } = await connectGrpc(t, grpc)
  const overGrpc = async (model, x, sequence?) => {
    const { id, start = false, end = false } = sequence ?? {}
    const parameters = {
      sequence_id: { string_param: id },
      sequence_start: { bool_param: start },
      sequence_end: { bool_param: end },
    }
    const metadata = sequence && { 'sequence-id': id, 'sequence-start': String(start) }
    const response = await call('ModelInfer', ask(model, x, sequence && { parameters }), metadata)
    if (typeof response === 'string') throw new Error(response)
    return [0, 4].map((offset) => response.raw_output_contents[0].readFloatLE(offset))
  }
  await until(async () => (await call('ServerReady')).ready, 'the proxy to find a replica for gRPC')
  return { overHttp, overGrpc }
}

/** Its `next` throws unless the total is right, and comes from the replica that took the START. */
async function beginSequence(send, id) {
  let total = 1
  const [, replica] = await send('total', 1, { id, start: true })
  const next = async (end = false) => {
    const got = await send('total', 3, { id, end })
    if (String(got) !== String([(total += 3), replica])) throw new Error(`sequence ${id} of ${replica} got ${got}`)
  }
  return { replica, next }
}

let lastId = 0
async function beginSequenceOn(send, { name }) {
  let found
  await until(async () => {
    found = await beginSequence(send, `held ${++lastId}`)
    if (found.replica !== name) await found.next(true)
    return found.replica === name
  }, `a sequence to begin on replica ${name}`)
  return found
}

/** Sends until it is stopped, and then gives the errors. Sequences use the same few ids again and again. */
function startTraffic({ overHttp, overGrpc }) {
  const errors = []
  const seen = new Set()
  let rounds = 0
  let isOn = true
  const single = (send) => async () => {
    const x = rounds % 1000
    const [y, replica] = await send('double', x)
    if (y !== 2 * x) throw new Error(`twice ${x} is not ${y}`)
    seen.add(replica)
  }
  const sequence = (id) => async () => {
    const { next } = await beginSequence(overHttp, id)
    for (let left = 4; left >= 0; left--) await sleep(5).then(() => next(left === 0))
  }
  const tasks = [single(overHttp), single(overHttp), single(overGrpc), ...[1, 2n ** 63n, 'näme\n'].map(sequence)]
  const loops = tasks.map(async (task) => {
    for (; isOn; rounds++, await sleep(5)) await task().catch(({ message }) => errors.push(message))
  })
  const stop = async () => ((isOn = false), await Promise.all(loops), { errors, rounds })
  return { seen, stop }
}

t.test('the proxy never sends a request twice', async (t) => {
  const config = readFileSync(fromRoot('scripts/deploy/kubernetes/proxy/haproxy.cfg'), 'utf8')
  t.same(config.match(/^ *(retries|retry-on|option redispatch).*/gm), ['  retries 0'])
})

t.test('two replicas behind HAProxy', { skip }, async (t) => {
  const cluster = await startCluster(t, repository(t, MODELS))
  const drains = ['--drain-secs=2', '--drain-sequences-secs=600']
  const replicas = await Promise.all([1, 2].map((name) => cluster.startReplica(name, `127.0.0.2${name}`, drains)))
  const clients = await connect(t, cluster)
  const holdOn = async (replica) => [
    await beginSequenceOn(clients.overHttp, replica),
    await beginSequenceOn(clients.overGrpc, replica),
  ]
  const advance = (sequences, end?) => Promise.all(sequences.map(({ next }) => next(end)))
  // The proxy asks DNS once a second, so it may know only the replica that started first, and have none if that drains.
  for (const replica of replicas) await advance(await holdOn(replica), true)

  await t.test('are restarted in turn with no failed request, and every sequence stays where it began', async (t) => {
    const traffic = startTraffic(clients)
    t.teardown(traffic.stop)
    // One comes back at its address, as a service does, and one at another, as a pod does.
    for (const [at, host] of ['127.0.0.21', '127.0.0.23'].entries()) {
      const [leaving, staying] = [replicas[at], replicas[1 - at]]
      const onLeaving = await holdOn(leaving)
      await leaving.terminate()
      await leaving.logged(/for live sequences/)
      await advance(onLeaving)
      // These begin while there is one replica, and must not move when there are two again.
      const meanwhile = await Promise.all([1, 2, 3, 4].map((n) => beginSequence(clients.overHttp, `meanwhile ${n}`)))
      t.same(new Set(meanwhile.map(({ replica }) => replica)), new Set([staying.name]))
      await advance(onLeaving, true)
      t.equal(await leaving.status, 0)

      replicas[at] = await cluster.startReplica(3 + at, host, at === 0 ? drains : ['--drain-sequences-secs=0'])
      await advance(await holdOn(replicas[at]), true)
      await advance(meanwhile, true)
      await until(() => traffic.seen.has(3 + at), 'the new replica to get traffic')
    }
    const { errors, rounds } = await traffic.stop()
    t.same(errors, [], `in ${rounds} requests and sequences`)
    t.same([...traffic.seen].sort(), [1, 2, 3, 4])
  })

  await t.test('lose requests and sequences when one has no drain', async (t) => {
    const [held] = await holdOn(replicas[1])
    const traffic = startTraffic(clients)
    t.teardown(traffic.stop)
    await until(() => traffic.seen.size === 2)
    await replicas[1].terminate()
    await t.rejects(held.next(), { code: 'UNAVAILABLE' })
    const { errors } = await traffic.stop()
    t.ok(errors.length > 0, `${errors.length} failed`)
  })
})
