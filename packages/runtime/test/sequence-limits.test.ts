// Stateful models whose instances or streams outlast the usual.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Consort } from '@consort/runtime'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { END, sequenceOf, START, stateful, WHOLE, ys } from './sequence-support.ts'
import { javascript, python, repository, row, serve, until, values } from './support.ts'

t.test('new sequences avoid an instance that cannot be replaced', async (t) => {
  const source = `import { existsSync } from 'node:fs'
    export function initialize({ directory }) {
      if (existsSync(directory + '/broken')) throw new Error('broken')
    }
    export const execute = ({ inputs: { X } }) => (X.data[0] < 0 ? process.exit(1) : { Y: X })`
  const server = await serve(t, { m: javascript(source, stateful({ instances: 2 })) })
  writeFileSync(join(server.modelRepository, 'm/1/broken'), '')
  await t.rejects(sequenceOf(server, 'm', 1)(-1, START))
  await until(() => server.log.some(({ message }) => /failed to start/.test(message)))
  t.strictSame(await ys(...[2, 3, 4].map((id) => sequenceOf(server, 'm', id)(id, WHOLE))), [2, 3, 4])
})

t.test("a decoupled model gets a sequence's next request while the stream of an earlier one is open", async (t) => {
  const source = `
import triton_python_backend_utils as pb

FINAL = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL

class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            if request.flags() & pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START:
                self.sender = request.get_response_sender()
            else:
                request.get_response_sender().send(flags=FINAL)
            y = pb.Tensor("Y", pb.get_input_tensor_by_name(request, "X").as_numpy())
            ends = request.flags() & pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END
            self.sender.send(pb.InferenceResponse([y]), FINAL if ends else 0)
`
  const models = { m: python(source, { ...stateful({ maxBatchSize: 1 }), decoupled: true }) }
  const consort = await Consort.open({ modelRepository: repository(t, models), python: PYTHON })
  t.teardown(() => consort.close({ timeoutMs: 0 }))
  const items = []
  const send = async (x, flags = {}) => {
    for await (const item of consort.stream('m', { X: row(x) }, { sequence: { id: 1, ...flags } }))
      items.push(...values(item))
  }
  const sent = Promise.allSettled([send(1, START), send(2), send(3, END)])
  await until(() => items.length === 3)
  t.strictSame([items, (await sent).filter(({ reason }) => reason)], [[1, 2, 3], []])
})

t.test('closing ends an idle sequence, so that one which waits for its slot can finish', async (t) => {
  const spec = { maxBatchSize: 1, sequenceBatching: { idleUs: 3600e6 } }
  const models = { m: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', spec) }
  const consort = await Consort.open({ modelRepository: repository(t, models) })
  await consort.infer('m', { X: row(1) }, { sequence: { id: 1, start: true } })
  const waiting = consort.infer('m', { X: row(2) }, { sequence: { id: 2, start: true } })
  await consort.close()
  t.strictSame(values(await waiting), [2])
})
