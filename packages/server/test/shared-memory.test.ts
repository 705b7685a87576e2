import { execFile, execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { linkSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from 'node:fs'
import { symlinkSync, truncateSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { SharedMemory } from '@consort/server'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { gate, javascript, repository } from '../../runtime/test/support.ts'
import { MODELS, openGrpc } from './grpc-support.ts'
import { BUDGET_BYTES, echo, serveHttp } from './support.ts'

const ROUTES = '/v2/systemsharedmemory'
const at = (region, size, offset = 0) => ({
  shared_memory_region: region,
  shared_memory_byte_size: size,
  shared_memory_offset: offset,
})
const summary = ({ status, body }) => `${status} ${body}`

/** A path in the shared memory folder that is the test's own. */
function newPath(t) {
  const path = `/dev/shm/consort-test-${randomUUID()}`
  t.teardown(() => rmSync(path, { force: true }))
  return path
}

function isOpen(path) {
  return readdirSync('/proc/self/fd').some((file) => {
    try {
      return readlinkSync(`/proc/self/fd/${file}`) === path
    } catch {
      return false
    }
  })
}

t.test('shared memory is off unless it is allowed', async (t) => {
  const { call } = await serveHttp(t, { echo })
  const inputs = [{ name: 'INT8', datatype: 'INT8', shape: [1], parameters: at('r', 1) }]
  t.equal(summary(await call(`${ROUTES}/status`)), '200 []')
  for (const path of [`${ROUTES}/region/r/register`, `${ROUTES}/unregister`, '/v2/models/echo/infer']) {
    t.match(summary(await call(path, JSON.stringify({ inputs }))), /^501 .*--allow-client-shm=true/)
  }
})

t.test('system shared memory', { skip: process.platform !== 'linux' && 'it needs Linux' }, async (t) => {
  const held = gate(t)
  const sharedMemory = new SharedMemory()
  const models = { echo, count: MODELS.count, held: javascript(held.source) }
  const { call, port, runtime } = await serveHttp(t, models, { sharedMemory })
  t.afterEach(() => sharedMemory.unregister(''))
  const post = async (path, body = {}) => summary(await call(path, JSON.stringify(body)))
  const register = (name, key, byte_size, offset?) =>
    post(`${ROUTES}/region/${name}/register`, { key, byte_size, offset })
  async function region(t, bytes, offset = 0) {
    const path = newPath(t)
    writeFileSync(path, bytes)
    t.equal(await register('r', basename(path), bytes.length - offset, offset), '200 ')
    return path
  }
  const echoBytes = (count, input, output?, more = {}) =>
    post('/v2/models/echo/infer', {
      inputs: [{ name: 'UINT8', datatype: 'UINT8', shape: [count], parameters: input, ...more }],
      outputs: [{ name: 'UINT8_OUT', parameters: output }],
    })

  await t.test("Triton's client uses it on both fronts", async (t) => {
    const grpc = await openGrpc(t, runtime, { sharedMemory })
    const env = { ...process.env, HTTP_ADDRESS: `127.0.0.1:${port}`, GRPC_ADDRESS: grpc.address }
    const script = fileURLToPath(new URL('shared_memory.py', import.meta.url))
    t.match((await promisify(execFile)(PYTHON, ['-B', script], { env })).stderr, /Ran [1-9]\d* tests.*\s+OK/)
  })

  await t.test('a tensor stays inside its place, and a place inside its region', async (t) => {
    const path = await region(t, Buffer.of(9, 9, 1, 2, 3, 0, 0, 0), 2)
    t.match(await echoBytes(2, at('r', 2, 1), at('r', 3, 3)), /^200 .*"shape":\[2\]\}/)
    const cases = [
      [[2, at('r', 2, 5)], /^400 .*'r' has 6 bytes, and input 'UINT8' asks for 2 at offset 5/],
      [[2, at('r', 2, Number.MAX_SAFE_INTEGER)], /^400 .*'r' has 6 bytes/],
      [[2, at('r', 2, -1)], /^400 .*shared_memory_offset of input 'UINT8'/],
      [[2, at('r', undefined)], /^400 .*shared_memory_byte_size of input 'UINT8' is missing/],
      [[2, at(undefined, 2)], /^400 .*shared_memory_region of input 'UINT8' is missing/],
      [[2, at('s', 2)], /^404 .*region: 's'/],
      [[2, at('r', 3)], /^400 .*takes 2 bytes, got 3/],
      [[2, at('r', 2), undefined, { data: [1, 2] }], /^400 .*exactly one of/],
      [[2, at('r', 2), at('r', 7)], /^400 .*output 'UINT8_OUT' asks for 7/],
      [[2, at('r', 2), at('r', 1, 5)], /^400 .*should be at least 2 bytes/],
      [[2, at('r', 2), { ...at('r', 2), classification: 1 }], /^400 .*classification/],
    ]
    for (const [request, answer] of cases) t.match(await echoBytes(...request), answer)
    t.same([...readFileSync(path)], [9, 9, 1, 2, 3, 2, 3, 0])
  })

  await t.test('a key names a plain file in the folder, which has the bytes that are claimed', async (t) => {
    const [plain, symbolic, hard, twin, pipe] = Array.from({ length: 5 }, () => newPath(t))
    const outside = join(repository(t), 'outside')
    for (const path of [plain, twin, outside]) writeFileSync(path, 'four')
    symlinkSync(outside, symbolic)
    linkSync(twin, hard)
    execFileSync('mkfifo', [pipe])
    for (const key of [`../..${outside}`, outside, '/..', '', 'a\0', 'a'.repeat(256)]) {
      t.match(await register('r', key, 1), /^400 .*key must be a name/)
    }
    for (const path of [symbolic, hard, pipe]) t.match(await register('r', basename(path), 0), /^400 .*is a link/)
    t.match(await register('r', basename(newPath(t)), 1), /^400 .*is not in the server's \/dev\/shm/)
    t.match(await register('r', basename(plain), 3, 2), /^400 .*has 4 bytes/)
    t.notOk([plain, hard, pipe].some(isOpen))
  })

  await t.test('a region that shrinks gives an error, and stays as small', async (t) => {
    const path = await region(t, Buffer.alloc(8))
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], parameters: at('r', 4) }]
    const answer = post('/v2/models/held/infer', { inputs, outputs: [{ name: 'Y', parameters: at('r', 4, 4) }] })
    await held.holds(1)
    truncateSync(path, 2)
    held.release()
    t.match(await answer, /^400 .*'r' has shrunk, and no longer holds output 'Y'/)
    t.match(await echoBytes(4, at('r', 4)), /^400 .*'r' has shrunk, and no longer holds input 'UINT8'/)
    t.equal(statSync(path).size, 2)
  })

  await t.test('a request keeps the region that it began with, until it ends', async (t) => {
    const first = await region(t, Buffer.alloc(4))
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [7] }]
    const answer = post('/v2/models/held/infer', { inputs, outputs: [{ name: 'Y', parameters: at('r', 4) }] })
    await held.holds(1)
    const second = newPath(t)
    writeFileSync(second, Buffer.alloc(4))
    sharedMemory.unregister('r')
    sharedMemory.register('r', { key: basename(second), offset: 0, byteSize: 4 })
    t.ok(isOpen(first))
    held.release()
    t.match(await answer, /^200/)
    t.same([readFileSync(first).readFloatLE(), readFileSync(second).readFloatLE(), isOpen(first)], [7, 0, false])
  })

  await t.test('inputs count against the budget, and regions are bounded', async (t) => {
    const path = newPath(t)
    writeFileSync(path, '')
    truncateSync(path, BUDGET_BYTES)
    const extent = { key: basename(path), offset: 0, byteSize: BUDGET_BYTES }
    for (let count = 0; count < 1024; count++) sharedMemory.register(`r${count}`, extent)
    t.match(await echoBytes(BUDGET_BYTES, at('r0', BUDGET_BYTES)), /^503 .*--memory-budget/)
    t.match(await register('more', extent.key, 1), /^503 .*1024 shared memory regions/)
    await post(`${ROUTES}/unregister`)
    t.notOk(isOpen(path))
    t.equal(await register('more', extent.key, 1), '200 ')
  })
})
