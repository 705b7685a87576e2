// JavaScript models that read other models' streams, and cancel their own calls.
import t from 'tap'
import {
  BATCH_OF_TWO,
  decoupled,
  ENDLESS,
  ordinary,
  overlapping,
  serveStreams,
  WINDOW,
} from './javascript-stream-support.ts'
import { addGraph, onnx, row, until } from './support.ts'

const ASK = `const ask = (value) => ({ X: { shape: [1, 1], data: Float32Array.of(value) } })
  const first = ({ outputs }) => outputs.Y.data[0]
  const codeOf = (promise) => promise.then(() => 'none', ({ code }) => code)
`
const { all, open, infer, logged, errors, runtime, log } = await serveStreams(t, {
  add: onnx(addGraph(10)),
  endless: decoupled(ENDLESS, { extra: overlapping(4) }),
  count: decoupled(`export function* execute(request) {
    for (let item = 1; item <= Math.abs(x(request)); item++) yield y(item)
    if (x(request) < 0) throw Object.assign(new Error('negative'), { code: 'INVALID_ARG' })
  }`),
  waiter: ordinary(
    `export async function execute(request) {
      console.log('waits ' + x(request))
      await aborted(request.signal)
      console.log('gave up ' + x(request))
      return y(0)
    }`,
    { extra: overlapping(4) },
  ),
  relay: decoupled(
    `${ASK} export async function* execute({ inputs }, { infer, stream }) {
      for await (const { outputs } of stream('count', inputs)) yield (await infer('add', { X: outputs.Y })).outputs
    }`,
    { extra: overlapping(2) },
  ),
  pair: decoupled(
    `${ASK} export async function* execute(request, { infer }) {
      yield y(0)
      await infer('waiter', request.inputs)
    }`,
    { extra: BATCH_OF_TWO },
  ),
  script: ordinary(`${ASK}
    const made = async (stream) => first((await stream('endless', ask(-1)).next()).value)
    let left
    const cases = {
      async ordinary({ stream }) {
        const seen = []
        for await (const result of stream('add', ask(1))) seen.push(result.modelName, first(result))
        return seen
      },
      decoupled: ({ infer }) => codeOf(infer('count', ask(1))),
      unknown: ({ stream }) => stream('nobody', ask(1)).next().catch(({ message }) => message),
      async slow({ stream }) {
        const items = (left = stream('endless', ask(1)))
        const reached = async (count) => {
          while ((await made(stream)) < count);
          return made(stream)
        }
        const before = await reached(${WINDOW})
        const taken = await Promise.all([items.next(), items.next()])
        return [before, ...taken.map(({ value }) => first(value)), await reached(${WINDOW + 2})]
      },
      async breaks({ stream, infer }) {
        for await (const result of stream('endless', ask(2))) if (first(result) === 3) break
        await infer('waiter', ask(2))
      },
      left: () => codeOf(left.next()),
      async aborts({ stream, infer }) {
        const controller = new AbortController()
        const { signal } = controller
        const [items, answer] = [stream('endless', ask(5), { signal }), infer('waiter', ask(5), { signal })]
        await items.next()
        controller.abort()
        const late = infer('add', ask(1), { signal })
        return Promise.all([answer, items.next(), late, infer('add', ask(1), { signal: 1 })].map(codeOf))
      },
      async dies({ stream }) {
        await stream('endless', ask(6)).next()
        process.exit(1)
      },
    }
    export async function execute({ id }, context) {
      console.log(JSON.stringify(await cases[id](context)))
      return y(0)
    }`),
})
const idle = () => until(() => runtime.memoryStatus().requests === 0)
const start = (id) => infer('script', { X: row(0) }, { id })
async function run(id) {
  await start(id)
  await idle()
  return JSON.parse(log.findLast(({ model }) => model === 'script').message)
}

t.test('generators that overlap call and stream between their yields', async (t) => {
  const expected = Array.from({ length: 100 }, (_, at) => at + 11)
  t.same(await Promise.all([all('relay', 100), all('relay', -2), all('relay', 0)]), [
    [...expected, 'final'],
    [11, 12, "INVALID_ARG model 'relay' failed: model 'count' failed: negative"],
    ['final'],
  ])
})

t.test('stream takes any model, and infer only one that answers once', async (t) => {
  t.same(await run('ordinary'), ['add', 11])
  t.equal(await run('decoupled'), 'UNSUPPORTED')
  t.match(await run('unknown'), /unknown model: 'nobody'/)
})

t.test('a producer goes only as far as the script has taken, and is cancelled when the script ends', async (t) => {
  t.same(await run('slow'), [WINDOW, 1, 2, WINDOW + 2])
  await logged('closed 1')
  t.equal(await run('left'), 'CANCELLED')
})

t.test('leaving the loop cancels the call while the script goes on', async (t) => {
  const running = start('breaks')
  await Promise.all([logged('closed 2'), logged('waits 2')])
  running.cancel()
  await logged('gave up 2')
  await t.rejects(running, { code: 'CANCELLED' })
})

t.test('a signal cancels the calls that it was given to', async (t) => {
  t.same(await run('aborts'), ['CANCELLED', 'CANCELLED', 'CANCELLED', 'INVALID_ARG'])
  await logged('closed 5')
})

t.test("a generator's calls are cancelled with its request, whatever the rest of its batch does", async (t) => {
  const [kept, dropped] = [7, 8].map((x) => open('pair', x))
  await Promise.all([logged('waits 7'), logged('waits 8')])
  dropped.cancel()
  await logged('gave up 8')
  t.same(kept.seen, [0])
  kept.cancel()
  await logged('gave up 7')
  t.same(errors(), [])
})

t.test('a script that dies lets its producer go', async (t) => {
  await t.rejects(start('dies'), /died/)
  await logged('closed 6')
})
