// Decoupled models and sequences.
import { WIRES } from '../support/client.ts'
import { difference } from '../support/compare.ts'
import { rows, vector } from '../support/tensors.ts'

const EMPTY_FINAL = { triton_enable_empty_final_response: true }
const BARE_FINAL = difference(
  'An empty final response',
  /\.(model_version|parameters\.sequence_\w+)$/,
  (value) => !value,
)
const expecting = (parameters) => ({ differs: parameters === EMPTY_FINAL ? BARE_FINAL : [] })
const count = (model, items, parameters = {}) => ({
  model,
  id: `${items}`,
  inputs: { N: vector('INT32', items) },
  parameters,
})

export async function streams(t, { same }) {
  for (const parameters of [{}, EMPTY_FINAL, { final_with_last: true }]) {
    const requests = [3, 1, 20].map((items) => count('count', items, parameters))
    await same(
      t,
      `a producer, with ${JSON.stringify(parameters)}`,
      (server) => server.stream(requests),
      expecting(parameters),
    )
  }
  for (const model of ['count', 'counted']) {
    for (const parameters of [{}, EMPTY_FINAL]) {
      await same(
        t,
        `no items from ${model}, with ${JSON.stringify(parameters)}`,
        (server) => server.stream([count(model, 0, parameters)]),
        expecting(parameters),
      )
    }
  }
  const requests = [3, 1, 20].map((items) => count('counted', items, EMPTY_FINAL))
  await same(t, 'a producer and a consumer', (server) => server.stream(requests).then(withFinalApart))
  // With one id, their order is compared too.
  const ordinary = ['pipeline', 'mix', 'probed', 'batched'].map((model) => ({ model, id: 'r', inputs: { A: rows() } }))
  await same(t, 'ordinary models', (server) => server.stream(ordinary))
}

/** Whether an ensemble's final flag comes with its last item or after it depends on timing. */
function withFinalApart(answer) {
  for (const [id, all] of Object.entries(answer.responses)) {
    const flags = all.map(({ parameters }) => parameters.triton_final_response?.bool_param)
    for (const { parameters } of all) delete parameters.triton_final_response
    const items = all.filter(({ ok, outputs }) => !ok || Object.keys(outputs).length > 0)
    answer.responses[id] = { items, endsOnce: flags.indexOf(true) === flags.length - 1 }
  }
  return answer
}

export async function failingStreams(t, { same }) {
  const good = { model: 'mix', id: 'good', inputs: { A: rows() } }
  const failing = { model: 'probe', id: 'bad', inputs: { A: rows() }, parameters: { fail: 'UNAVAILABLE' } }
  await same(t, 'a producer fails', (server) => server.stream([count('count', 2, { fail: 'INTERNAL' })]))
  await same(t, "an ensemble's producer fails", (server) => server.stream([count('counted', 0, { fail: 'INTERNAL' })]))
  await same(t, 'a model fails', (server) => server.stream([failing, good]))
  await same(t, 'an unknown model', (server) => server.stream([{ ...good, id: 'bad', model: 'nothing' }, good]))
  await same(t, 'a bad input', (server) => server.stream([{ ...good, id: 'bad', inputs: { A: rows(9) } }, good]))
  await same(t, 'triton_grpc_error', (server) => server.stream([failing], { triton_grpc_error: 'true' }), {
    fails: true,
  })
  await same(t, 'an event that is an error', (server) =>
    server.post('/v2/models/count/generate_stream', { N: 2, fail: 'INTERNAL' }),
  )
}

export async function sequences(t, { same }) {
  const IDS = { direct: [1, 2 ** 40], oldest: ['a', 'b'], running: [3, 4] }
  for (const [model, ids] of Object.entries(IDS)) {
    // Two sequences take turns. Each starts again in the middle, and is followed by one of a single request.
    const requests = ['start', '', 'start', '', 'end', 'start end'].flatMap((flags, turn) =>
      ids.map((sequence_id, at) => ({
        model,
        id: `${sequence_id}`,
        inputs: { A: rows(1, turn + 10 * at) },
        parameters: { sequence_id, sequence_start: flags.includes('start'), sequence_end: flags.includes('end') },
      })),
    )
    for (const wire of WIRES) {
      for (const [at, request] of requests.entries())
        await same(t, `${model} by ${wire}, request ${at}`, (server) => server[wire](request))
    }
    // Triton would run the last two beside the sequences that have their ids.
    await same(t, `${model} on a stream`, (server) => server.stream(requests.slice(0, -2)))
  }
}
