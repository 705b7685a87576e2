// Inputs that once broke an invariant. They are part of fuzz.test.ts, which has loaded the targets.
import t from 'tap'
import { encodeFrame, FRAME_HEADER_BYTES, grpcSchema } from '../../packages/protocol/dist/index.js'
import { script } from '../../packages/runtime/test/python-support.ts'
import { row, serve, values } from '../../packages/runtime/test/support.ts'
import { bytes, execute } from '../fuzz/target.ts'
import { npy } from '../fuzz/targets/files.ts'
import { infer } from '../fuzz/targets/http.ts'
import { pythonChannel } from '../fuzz/targets/python-channel.ts'

const call = (number, version, fields = '') =>
  `["infer",${number},1,"m",${version},{"inputs":[],"outputs":[]${fields}}]`
const family = (fields = '') => `["metric",1,["family",1,{"name":"a","help":"","kind":"gauge"${fields}}]]\n`
const series = (labels = '') => `["metric",2,["series",2,1,{"labels":[${labels}],"buckets":null}]]\n`

t.test('a process is ended for a field that would have done its harm later', async (t) => {
  for (const lines of [
    call('9007199254740993', -1),
    call(1, '"../x"'),
    call(1, -1, ',"id":{}'),
    call(1, -1, ',"timeout":"a"'),
    call(1, -1, ',"correlation_id":[]'),
    call(1, -1, ',"member":"length"'),
    '["infer",1,1,{"toString":0},-1,{"inputs":[["y","FP32",[1,2],64,8]],"outputs":[]}]',
    '["control",9007199254740993,{"action":"ready","model":"m"}]',
    '["control",1,4225]',
    '["result",1,[true,null,3],[null,null]]',
    '["result",1,[1,2,3],[{"outputs":[],"parameters":4160},null]]',
    '["send",1,0,{"outputs":[],"parameters":{"a":null}},false]',
    '["send",1,0,{"outputs":[["text","BYTES",[8320,1],64,5]]},false]',
    '["send",1,0,{"outputs":[["text","BYTES",[0,1],64,5]]},false]',
    family(',"kind":"other"'),
    family(',"help":0'),
    family(',"name":"a\\nb"'),
    family() + series('["a",0]'),
    `${family()}${series()}["metrics",[[2,true,{},null]],[]]`,
  ]) {
    t.notOk(execute(pythonChannel, bytes(lines)), lines)
  }
  t.ok(execute(pythonChannel, bytes(family(), family(), series(), call(1, -1))), 'a number used twice leaks no metric')
})

t.test('the server outlives a call whose answer could not be written', async (t) => {
  const line = '["control",9007199254740993,{"action":"ready","model":"m","version":-1}]'
  const body = `if x[0, 0]: os.write(3, b'${line}\\n'); time.sleep(20)\n| return x`
  const server = await serve(t, { m: script(body) })
  await t.rejects(server.infer('m', { X: row(1) }), { message: /bad message: its 'control' is malformed/ })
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
