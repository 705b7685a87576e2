import { Client } from 'consort/client'
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import t from 'tap'
import { checkAnswer } from '../answers.ts'
import { costsOf } from '../cost.ts'
import { openBareModel } from '../embed/bare.ts'
import { EMBEDDERS } from '../embed/models.ts'
import { sentences } from '../embed/sentences.ts'
import { closedLoop, compare, warmUp } from '../measure.ts'
import { repositoryOf, scratchFolder } from '../scratch.ts'
import { pairs } from '../sections/against.ts'
import { openLoop } from '../sections/overload.ts'
import { driversOf } from '../sections/scripts.ts'
import { fromRoot, startConsort, withServer } from '../servers.ts'
import { manyModels, queued, TINY, WORKLOADS } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

const needsWrk = { skip: spawnSync('wrk', ['--version']).error ? 'wrk is not installed' : false }

function bench(flags: string, env = {}) {
  const args = ['--import=tsx', 'bench/main.ts', '--warm-up=1', ...flags.split(' ')]
  return spawnSync(process.execPath, args, { cwd: fromRoot(''), env: { ...process.env, ...env }, encoding: 'utf8' })
}

t.test('the ensembles section prints both ways and their ratio', async (t) => {
  const { status, stdout, stderr } = bench('--sections ensembles --workloads tiny --seconds 1 --rounds 1')
  t.equal(status, 0, stderr)
  t.match(stdout, `Node ${process.version}`)
  for (const connections of [1, 32]) {
    t.match(stdout, new RegExp(`^tiny +${connections} +ensemble( +[\\d,.]+){4}$`, 'm'))
    t.match(stdout, new RegExp(`^tiny +${connections} +one by one( +[\\d,.]+){3}$`, 'm'))
  }
})

t.test('the sections under wrk print the share of the floor, the start-up and an empty arena', needsWrk, async (t) => {
  const chart = join(scratchFolder(), 'chart.svg')
  const { status, stdout, stderr } = bench(
    `--sections throughput startup memory --workloads tiny --seconds 1 --rounds 1 --requests 1 --chart ${chart}`,
  )
  t.equal(status, 0, stderr)
  t.match(stdout, /^tiny +32 +consort( +[\d,.]+){4} +0\.44$/m)
  t.match(stdout, /^tiny +consort +\d+\.\d\d( +[\d.-]+){5} +0\.5 s, 130 MiB$/m)
  t.match(readFileSync(chart, 'utf8'), />tiny<[^]*target 0\.44 m/)
  t.match(stdout, /^tiny +32 +floor( +[\d,.]+){3}$/m)
  t.match(stdout, /^ +0 +\d+\.\d\n +[\d,]+ +\d+\.\d\nAfterwards: .*"arena_bytes":0/m)
})

t.test('the stream sections run without Triton, and the grpc section says that it cannot', async (t) => {
  const { status, stdout, stderr } = bench(
    '--sections grpc stream backpressure --no-triton --seconds 1 --rounds 1 --items 995',
  )
  t.equal(status, 0, stderr)
  t.match(stdout, /The grpc section is skipped/)
  t.notMatch(stdout, /chart/)
  t.match(stdout, /^stream +consort( +[\d,.]+){4}$/m)
  t.match(stdout, /^ +900( +[\d,.]+){4}\n +995( +[\d,.]+){4}\nAfterwards: .*"used_bytes":0/m)
})

t.test('without wrk it says so before measuring anything', async (t) => {
  const { status, stdout, stderr } = bench('--rounds 1', { PATH: t.testdir() })
  t.strictSame([status, stdout], [1, ''])
  t.match(stderr, /wrk is not on the PATH/)
})

t.test('every workload gives its expected answer, and another would be noticed', async (t) => {
  const workloads = new Set([...WORKLOADS, ...driversOf(TINY).values(), manyModels(3)])
  await withServer(startConsort(repositoryOf(...workloads)), async ({ url }) => {
    for (const workload of workloads) await t.resolves(new WrkRequest(workload).check(url), workload.name)
    await t.rejects(new WrkRequest({ ...TINY, name: 'deep' }).check(url), /wrong answer: Y has 10 at 0, not 3/)
  })
})

t.test('both embedding workloads give the answers of the bare model', async (t) => {
  const { exchanges, close } = await openBareModel(sentences().slice(0, 8))
  t.teardown(close)
  await withServer(startConsort(repositoryOf(...EMBEDDERS)), async ({ url }) => {
    for (const { name } of EMBEDDERS) await t.resolves(new WrkRequest({ name, exchanges }).check(url), name)
    const swapped = { name: 'embed', inputs: exchanges[0].inputs, expected: exchanges[1].expected }
    await t.rejects(new WrkRequest(swapped).check(url), /wrong answer/)
  })
})

t.test('wrk sends several requests in turn', needsWrk, async (t) => {
  const texts = []
  const server = createServer((request, response) => {
    const chunks = []
    const textAt = Number(request.headers['inference-header-content-length']) + 4
    request.on('data', (chunk) => chunks.push(chunk))
    request.on('end', () => (texts.push(Buffer.concat(chunks).subarray(textAt).toString()), response.end('ok')))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const sent = ['a', 'two\nlines', 'a text of over ten bytes']
  const exchanges = sent.map((text) => ({ inputs: { text: { datatype: 'BYTES', shape: [1], data: [text] } } }))
  const url = `http://127.0.0.1:${server.address().port}`
  await new WrkRequest({ name: 'm', exchanges }).run(url, { connections: 1, seconds: 1 })
  t.strictSame(texts.slice(0, 3).sort(), sent.sort())
})

t.test('a server that does not start is reported with its log', async (t) => {
  await t.rejects(startConsort(join(scratchFolder(), 'absent')), /consort ended with status 1:[^]*absent/)
})

t.test('one status other than 200 fails a run', needsWrk, async (t) => {
  let count = 0
  const server = createServer((request, response) => {
    request.resume().on('end', () => response.writeHead(++count === 1 ? 202 : 200).end('ok'))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const run = new WrkRequest(TINY).run(`http://127.0.0.1:${server.address().port}`, { connections: 1, seconds: 1 })
  await t.rejects(run, / 1 with a status other than 200/)
})

t.test('answers are compared by name, type, shape and value', async (t) => {
  const Y = { datatype: 'FP32', shape: [2], data: Float32Array.of(1, 2) }
  const text = (value) => ({ Y: { datatype: 'BYTES', shape: [1], data: [Buffer.from(value)] } })
  const cases = [
    [{}, { Y }, /is missing/],
    [{ Y: { ...Y, datatype: 'FP64' } }, { Y }, /is FP64/],
    [{ Y: { ...Y, shape: [1, 2] } }, { Y }, /has shape/],
    [{ Y: { ...Y, data: Float32Array.of(1, NaN) } }, { Y }, /has NaN at 1/],
    [text('cat'), text('dog'), /has cat at 0, not dog/],
  ]
  for (const [actual, expected, message] of cases) t.throws(() => checkAnswer('model', actual, expected), message)
})

t.test('contenders take turns, and the median leaves out the warm-up', async (t) => {
  let order = ''
  const contender = (name, figures) => async () => {
    order += name
    const figure = figures.shift()
    return { perSecond: figure, p50Ms: 2 * figure, p99Ms: 3 * figure }
  }
  const contenders = [contender('a', [99, 9, 1, 2, 30, 10, 20]), contender('b', [99, 5, 4, 6, 7, 7, 100])]
  const sample = (figure) => ({ perSecond: figure, p50Ms: 2 * figure, p99Ms: 3 * figure })
  t.strictSame(await compare(contenders, { seconds: 1, rounds: 3, warmUp: 1 }), [
    { connections: 1, samples: [sample(2), sample(5)] },
    { connections: 32, samples: [sample(20), sample(7)] },
  ])
  t.equal(order, 'ab'.repeat(7))
})

t.test('each round of two builds gives their ratio, and the warm-up gives none', async (t) => {
  const contender = (rates) => async () => ({ perSecond: rates.shift() })
  const schedule = { seconds: 1, rounds: 3, warmUp: 1 }
  t.strictSame(await pairs(contender([9, 1, 6, 4]), contender([1, 2, 2, 4]), 32, schedule), [0.5, 3, 1])
})

t.test('a warm-up ends when the rate has stopped rising, or at its limit', async (t) => {
  const runsOf = async (rates) => {
    let runs = 0
    await warmUp(async () => ({ perSecond: rates[runs++] }), 32, { warmUp: 6 })
    return runs
  }
  t.equal(await runsOf([100, 101, 99, 200]), 3)
  t.equal(await runsOf([50, 45, 100, 95, 102, 200]), 5)
  t.equal(await runsOf([4000, 4000, 4000, 4000, 4000, 4000]), 4, 'a quick one also has to serve enough')
  t.equal(await runsOf([1, 2, 3, 4, 5, 6, 7]), 6)
})

const onLinux = { skip: process.platform === 'linux' ? needsWrk.skip : 'there is no /proc' }

t.test('a cost is taken over many models, with the main thread as a part of it', onLinux, async (t) => {
  const [cost] = await costsOf(manyModels(3), [4], { seconds: 1, warmUp: 0 })
  t.ok(cost.mainUs > 0 && cost.treeUs > cost.mainUs && cost.readyBytes > 0 && cost.busyBytes > 0, JSON.stringify(cost))
})

t.test('an open loop tells the refused from the accepted, and fails on anything else', async (t) => {
  const workload = queued(200, 1)
  await withServer(startConsort(repositoryOf(workload)), async ({ url }) => {
    const client = new Client(url, { connections: 20 })
    const { accepted, refused } = await openLoop(client, workload, 1000, 0.02)
    t.equal(accepted.length + refused.length, 20)
    t.ok(accepted.length > 0 && refused.length > 0)
    await t.rejects(openLoop(client, { ...workload, expected: TINY.expected }, 1, 1), /wrong answer/)
    await client.close()
  })
})

t.test('a failed request ends the load', async (t) => {
  let count = 0
  const request = () =>
    new Promise((resolve, reject) => setImmediate(++count === 10 ? reject : resolve, new Error('no')))
  await t.rejects(closedLoop(request, { connections: 4, seconds: 3600 }), /no/)
})
