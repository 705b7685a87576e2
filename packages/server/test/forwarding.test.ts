import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { compileHeaderFilter } from '@consort/server'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { javascript, tensor } from '../../runtime/test/support.ts'
import { keepsPaddedMetadata, openGrpc } from './grpc-support.ts'
import { serveHttp } from './support.ts'

const tell = javascript(
  'export const execute = ({ parameters }) => ({ Y: { shape: [1], data: [JSON.stringify(parameters)] } })',
  { maxBatchSize: 0, inputs: [tensor('X', 'FP32', [1], { optional: true })], outputs: [tensor('Y', 'BYTES')] },
)

const CLIENT = `
import sys, tritonclient.grpc as grpc, tritonclient.http as http
show = lambda result, error=None: print(error or result.as_numpy("Y")[0].decode())
headers = {"x-user": "ann", "other": "no"}
show(http.InferenceServerClient(sys.argv[1]).infer("tell", [], headers=headers))
client = grpc.InferenceServerClient(sys.argv[2])
show(client.infer("tell", [], headers={**headers, "x-key-bin": b"\\xff"}))
client.start_stream(show, headers={**headers, "triton_grpc_error": "true"})
client.async_stream_infer("tell", [])
client.stop_stream()
try:
    client.infer("tell", [], headers={"timeout": "1"})
except Exception as error:
    print(error)
`

t.test('a pattern is RE2, matches anywhere, and ignores case unless it says otherwise', async (t) => {
  const matches = (pattern) => ['X-User', 'my-x-user', 'other'].filter(compileHeaderFilter(pattern))
  t.same(matches('x-USER'), ['X-User', 'my-x-user'])
  t.same(matches('(?-i)x-user'), ['my-x-user'])
  t.same(matches('^[[:alpha:]]-\\pL+\\z'), ['X-User'])
  t.same(matches(''), [])
  t.throws(() => matches('(?=x)'), /unsupported Perl syntax/)
})

t.test('matching headers become parameters', async (t) => {
  const forwardsHeader = compileHeaderFilter('^x-|timeout$|triton')
  const { call, port, runtime } = await serveHttp(t, { tell }, { forwardsHeader })
  const body = JSON.stringify({ inputs: [], parameters: { 'X-User': 'body', mine: 1 } })
  const headers = { 'X-User': Buffer.from('Zoë').toString('latin1'), Other: 'no' }
  const { outputs } = (await call('/v2/models/tell/infer', Buffer.from(body), headers)).json()
  t.same(JSON.parse(outputs[0].data[0]), { 'X-User': 'Zoë', mine: 1 })
  for (const route of ['generate', 'generate_stream']) {
    t.match(String((await call(`/v2/models/tell/${route}`, '{}', { 'X-User': 'ann' })).body), /X-User\W+ann/)
  }
  for (const name of ['timeout', 'triton_mine']) {
    const refused = await call('/v2/models/tell/infer', body, { [name]: '1' })
    t.same([refused.status, refused.json().error], [400, `parameter '${name}' has a reserved name`])
  }

  const grpc = await openGrpc(t, runtime, { forwardsHeader })
  const { stdout } = await promisify(execFile)(PYTHON, ['-c', CLIENT, `127.0.0.1:${port}`, grpc.address])
  const lines = stdout.trim().split('\n')
  t.match(lines.pop(), /INVALID_ARGUMENT.*'timeout' has a reserved name/)
  const user = { 'x-user': 'ann' }
  t.same(
    lines.map((line) => JSON.parse(line)),
    [user, { ...user, 'x-key-bin': '/w==' }, user],
  )
})

t.test('a value that ends in a space', async (t) => {
  const forwardsHeader = compileHeaderFilter('^x-')
  const { port, runtime } = await serveHttp(t, { tell }, { forwardsHeader })
  const grpc = await openGrpc(t, runtime, { forwardsHeader })
  const client = CLIENT.replace('"ann"', '"ann "')
  const { stdout } = await promisify(execFile)(PYTHON, ['-c', client, `127.0.0.1:${port}`, grpc.address])
  const [byHttp, byGrpc] = stdout.split('\n', 2).map((line) => JSON.parse(line)['x-user'])
  t.equal(byHttp, 'ann', 'HTTP says that the space is no part of the value')
  t.equal(byGrpc, keepsPaddedMetadata ? 'ann ' : undefined)
})
