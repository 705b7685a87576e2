// Inputs that once broke an invariant. They are part of fuzz.test.ts, which has loaded the targets.
import t from 'tap'
import { encodeFrame, FRAME_HEADER_BYTES, grpcSchema } from '../../packages/protocol/dist/index.js'
import { script } from '../../packages/runtime/test/python-support.ts'
import { row, serve, values } from '../../packages/runtime/test/support.ts'
import { bytes, execute } from '../fuzz/target.ts'
import { npy } from '../fuzz/targets/files.ts'
import { infer } from '../fuzz/targets/http.ts'
import { pythonWorker } from '../fuzz/targets/worker-protocol.ts'

const call = (fields, words = '1 1 0') => `CALL ${words} {"model":"m","version":-1,"names":["x"],"outputs":[]${fields}}`
const request = (operation, args, id = 0) => `REQUEST ${id} ["${operation}",{${args}}]`
const family = (fields = '', id = 0) => request('holdFamily', `"id":1,"name":"a","help":"","kind":"gauge"${fields}`, id)
const series = (labels = '') => request('holdSeries', `"id":2,"family":1,"labels":[${labels}],"buckets":null`)
const isAccepted = (...frames) => execute(pythonWorker, bytes(frames.join('\n')))

t.test('a process is ended for a field that would have done its harm later', async (t) => {
  for (const frames of [
    call('', '9007199254740993 1 0'),
    call(',"version":"../x"'),
    call(',"options":{"id":{}}'),
    call(',"options":{"timeoutUs":"a"}'),
    call(',"options":{"sequence":{"id":[]}}'),
    call(',"member":"length"'),
    call(',"model":{"toString":0}', '1 1 1 0 11 0 64 8 2 1 2'),
    request('control', '"request":{"action":"ready","model":"m"}', '9007199254740993'),
    request('control', '"request":4225'),
    'RESULT 1 0 1 18446744073709551615 2 3 2 1 0 1 0',
    'RESULT 1 0 1 1 2 3 2 1 0 1 0 [{"parameters":4160},null]',
    'ITEM 1 0 0 0 {"parameters":{"a":null}}',
    'ITEM 1 0 0 1 1 13 0 64 5 2 8320 1',
    'ITEM 1 0 0 1 1 13 0 64 5 2 0 1',
    request('file', '"upload":1,"path":"a","base64":{"length":1e8}'),
    `${request('lease', '"job":1,"byteLength":245760')}\n${request('lease', '"job":2,"byteLength":-4000')}`,
    family(',"kind":"other"'),
    family(',"help":0'),
    family(',"name":"a\\nb"'),
    `${family()}\n${series('["a",0]')}`,
    `${family()}\n${series()}\n${request('updateSeries', '"updates":[[2,true,{},null]],"released":[]')}`,
  ]) {
    t.notOk(await isAccepted(frames), frames)
  }
  t.ok(await isAccepted(family(), family('', 1), series(), call('')), 'a number used twice leaks no metric')
})

t.test('the server outlives a call whose answer could not be written', async (t) => {
  const frame = `__import__("struct").pack("<IIIQ", 1, 1, 11, 2**53 + 1) + b'["ping",{}]'`
  const server = await serve(t, { m: script(`if x[0, 0]: os.write(3, ${frame}); time.sleep(20)\n| return x`) })
  await t.rejects(server.infer('m', { X: row(1) }), { message: /bad message: a word is too large/ })
  t.same(values(await server.infer('m', { X: row(0) })), [0])
})

t.test('half of a surrogate pair leaves a gRPC message readable', async (t) => {
  t.ok(execute(infer, bytes(String.raw`{"id":"\ud800","parameters":{"\udc00":"a\ud800"},"inputs":[]}`)))
  const type = grpcSchema().lookupType('ModelMetadataResponse')
  const frame = encodeFrame(type, { inputs: [{ name: '\ud83d😀' }] })
  t.equal(type.decode(frame.subarray(FRAME_HEADER_BYTES)).inputs[0].name, '\ufffd😀')
})

t.test('an empty array cannot have a size that no shape holds', async (t) => {
  t.notOk(execute(npy, bytes('{"descr": "<f4", "fortran_order": False, "shape": (0, 9223372036854775807)}\n')))
})
