// An error that is raised for a whole batch may quote any of its requests.
import t from 'tap'
import { DECLARED, farSide, remote, reply } from '../../server/test/remote-support.ts'
import { ensemble, javascript, pipe, python, row, serve, until } from './support.ts'

const SECRET = 424242
/** Two rows make a batch at once, and one request can bring both. */
const PAIRS = 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 60000000 }'
const RAISES = `
class TritonPythonModel:
    def execute(self, requests):
        raise ValueError([int(request.inputs()[0].as_numpy().max()) for request in requests])`

const far = await farSide(t)
const refuse = (response) => reply(response, 400, { error: `bad rows ${far.seen.at(-1).body.inputs[0].data}` })
far.script.push(refuse, refuse)

const { infer, log } = await serve(
  t,
  {
    python: python(RAISES, { extra: PAIRS }),
    decoupled: python(RAISES, { extra: `${PAIRS} model_transaction_policy { decoupled: true }` }),
    javascript: javascript(
      `export function executeBatch(requests) {
        throw Object.assign(new Error(requests.map(({ inputs }) => inputs.X.data.join()).join()), { code: 'INVALID_ARG' })
      }`,
      { extra: PAIRS },
    ),
    remote: remote(far.url, {}, `${DECLARED} ${PAIRS}`),
    ensemble: ensemble(pipe('python')),
    script: javascript(
      `export const execute = async ({ inputs }, { infer }) => (await infer('python', inputs)).outputs`,
      {
        extra: 'instance_group { count: 2 }',
      },
    ),
    quoter: javascript(`export const execute = ({ inputs }, { infer }) =>
      infer('late', inputs).catch(({ message }) => new Error(JSON.stringify(message)))`),
    late: javascript(
      `export const execute = ({ inputs }) => new Promise(() => setTimeout(() => { throw new Error('${SECRET}') }))`,
    ),
  },
  { redactsErrors: true },
)
const messageOf = (name, X) => infer(name, { X }).catch(({ message }) => message)
const logged = () => log.filter(({ level, message }) => level !== 'debug' && message.includes(SECRET)).length

for (const name of ['python', 'decoupled', 'javascript', 'remote', 'ensemble', 'script']) {
  t.test(name, async (t) => {
    const before = logged()
    for (const message of await Promise.all([1, SECRET].map((x) => messageOf(name, row(x))))) {
      t.match(message, 'the batch that held this request failed')
      t.notMatch(message, String(SECRET))
    }
    await until(() => logged() > before)
    t.match(await messageOf(name, { shape: [2, 1], data: [1, SECRET] }), String(SECRET), 'alone, it hears why')
  })
}

t.test('an uncaught error may be of any earlier request', async (t) => {
  for (const name of ['late', 'quoter']) {
    const before = logged()
    const message = await messageOf(name, row(1))
    t.match(message, 'died: it threw an uncaught error')
    t.notMatch(message, String(SECRET))
    t.ok(logged() > before)
  }
})
