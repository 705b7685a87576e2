// Iterative sequences: a model that reschedules its requests.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { WIRES } from '../support/client.ts'
import { difference } from '../support/compare.ts'
import { configOf, port, step } from '../support/configs.ts'

/** Each response says what its iteration saw. With a decoupled policy every iteration sends one, and else the last. */
const SOURCE = `
import json
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    def initialize(self, args):
        self.is_decoupled = pb.using_decoupled_model_transaction_policy(json.loads(args["model_config"]))
        self.counts = {}

    def execute(self, requests):
        responses = [self.iterate(request) for request in requests]
        return None if self.is_decoupled else responses

    def iterate(self, request):
        count, start, end, ready, key = (
            pb.get_input_tensor_by_name(request, name).as_numpy().item() for name in ("N", "START", "END", "READY", "ID")
        )
        at = self.counts[key] = 0 if start or not ready else self.counts[key] + 1
        parameters = json.loads(request.parameters() or "{}")
        seen = [at, count, start, end, ready, request.flags(), key == request.correlation_id(), key * ("own" in parameters)]
        response = pb.InferenceResponse([pb.Tensor("SEEN", np.array([seen], np.int32))])
        is_last = at + 1 >= count or not ready
        if is_last and "fail" in parameters:
            response = pb.InferenceResponse([], pb.TritonError("it failed", pb.TritonError.INVALID_ARG))
        if not is_last:
            request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)
        if self.is_decoupled:
            request.get_response_sender().send(response, pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL * is_last)
        return response if is_last or "answer" in parameters else None
`
const CONTROLS = [
  ...['START', 'END', 'READY'].map(
    (kind) => `control_input { name: "${kind}" control { kind: CONTROL_SEQUENCE_${kind} int32_false_true: [0, 1] } }`,
  ),
  'control_input { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64 } }',
].join(' ')
const DECOUPLED = 'model_transaction_policy { decoupled: true }'
const SIGNATURE = { maxBatch: 4, inputs: [port('N', 'INT32', [1])], outputs: [port('SEEN', 'INT32', [8])] }
const model = (settings, more = '') => ({
  ...SIGNATURE,
  does: 'iterate',
  extra: `sequence_batching { max_sequence_idle_microseconds: 60000000 ${settings} ${CONTROLS} } ${more}`,
})
const MODELS = {
  iterative_oldest: model('iterative_sequence: true oldest {}', DECOUPLED),
  iterative_direct: model('iterative_sequence: true direct {}', DECOUPLED),
  iterative_once: model('iterative_sequence: true oldest {}'),
  iterative_step: { ...SIGNATURE, steps: [step('iterative_once', { N: 'N' }, { SEEN: 'SEEN' })] },
}

const ask = (model, count, parameters = {}) => ({
  model,
  id: `${count}`,
  inputs: { N: { datatype: 'INT32', shape: [1, 1], data: [count] } },
  parameters,
})

/**
 * It loads models of its own, and unloads them. Triton 2.51 never answers a request that is rescheduled without the
 * setting, or after END, so those cases are not here.
 */
export async function iterative(t, { same, both }, { repository }) {
  for (const [name, spec] of Object.entries(MODELS)) {
    mkdirSync(join(repository, name, '1'), { recursive: true })
    writeFileSync(join(repository, name, 'config.pbtxt'), configOf(spec))
    if (!spec.steps) writeFileSync(join(repository, name, '1/model.py'), SOURCE)
    await same(t, `loading ${name}`, (server) => server.post(`/v2/repository/models/${name}/load`))
  }
  const own = (sequence_id, more = {}) => ({ own: true, sequence_id, sequence_start: true, ...more })

  await same(t, 'one request', (server) => server.json(ask('iterative_once', 3)))
  const counts = async (server) => {
    const { body, ...answer } = await server.get('/v2/models/iterative_once/stats')
    const [{ inference_count, execution_count }] = body.model_stats
    return { ...answer, inference_count, execution_count }
  }
  await same(t, 'its statistics', counts, {
    differs: difference('Statistics of a rescheduled request', /^inference_count$/, 3, 1),
  })

  for (const name of ['iterative_oldest', 'iterative_direct']) {
    await same(t, `${name}, with no ids`, (server) =>
      server.stream([9, 1, 4, 2, 7, 3].map((count) => ask(name, count))),
    )
    await same(t, `${name}, with ids`, (server) =>
      server.stream([5, 2].map((count) => ask(name, count, own(100 + count)))),
    )
    await same(t, `${name} fails`, (server) => server.stream([ask(name, 3, { fail: true })]))
  }
  await same(t, 'server-sent events', (server) => server.post('/v2/models/iterative_oldest/generate_stream', { N: 3 }))
  for (const [at, wire] of WIRES.entries()) {
    const send =
      (...args) =>
      (server) =>
        server[wire](ask(...args))
    await same(t, `one response by ${wire}`, send('iterative_once', 4))
    await same(t, `an id by ${wire}`, send('iterative_once', 4, own(200 + at)))
    await same(t, `START and END by ${wire}`, send('iterative_once', 1, own(300 + at, { sequence_end: true })))
    await same(t, `a step by ${wire}`, send('iterative_step', 4))
    await same(t, `an error by ${wire}`, send('iterative_once', 2, { fail: true }), { fails: true })
    await same(t, `no START by ${wire}`, send('iterative_once', 2, { sequence_id: 400 }), {
      fails: true,
      says: 'must specify the START flag',
    })
    await same(t, `a response too by ${wire}`, send('iterative_once', 2, { answer: true }), {
      fails: true,
      says: 'Expected a None object in the execute function return list',
    })
  }

  for (const name of Object.keys(MODELS).reverse())
    await both((server) => server.post(`/v2/repository/models/${name}/unload`))
}
