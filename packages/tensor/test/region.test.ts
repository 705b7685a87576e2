import { fstatSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { Lease, Region } from '@consort/tensor'
import fc from 'fast-check'
import t from 'tap'

function open(t, capacityBytes) {
  const region = new Region(capacityBytes)
  region.open()
  t.teardown(() => region.close())
  return region
}

t.test('blocks never overlap, and what is freed joins up again', async (t) => {
  const region = open(t, 2 ** 20)
  const operations = fc.array(fc.oneof(fc.record({ write: fc.nat(5000) }), fc.record({ release: fc.nat() })), {
    maxLength: 100,
    size: 'max',
  })
  const property = fc.property(operations, (steps) => {
    const live = []
    for (const [mark, step] of steps.entries()) {
      if ('write' in step) live.push({ mark, block: region.write(Buffer.alloc(step.write, mark)) })
      else live.splice(step.release % (live.length || 1), 1)[0]?.block.release()
    }
    const intact = live.every(({ mark, block }) => block.bytes().equals(Buffer.alloc(block.byteLength, mark)))
    for (const { block } of live) block.release()
    new Lease(region, 2 ** 20).end()
    return intact && region.liveBytes === 0
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 60 }))
  t.throws(() => region.allocate(2 ** 20 + 1), { code: 'UNAVAILABLE', message: /--memory-budget/ })
})

t.test('a lease gives up only what lies in the rest of it', async (t) => {
  const region = open(t, 2 ** 20)
  const lease = new Lease(region, 1000)
  const block = lease.adopt(128, 10)
  for (const [offset, byteLength] of [
    [128, 10],
    [0, 10],
    [200, 10],
    [960, 100],
    [192, -1],
    [192, 1.5],
    [NaN, 1],
  ]) {
    t.throws(() => lease.adopt(offset, byteLength), /outside its lease/)
  }
  lease.end()
  t.equal(region.liveBytes, 64)
  block.release()
  t.equal(region.liveBytes, 0)
})

t.test('the file has no name, and shrinks to what is live', async (t) => {
  const region = open(t, 2 ** 24)
  const kept = region.write(Buffer.alloc(64, 7))
  region.write(Buffer.alloc(2 ** 23)).release()
  t.match(fstatSync(region.file), { nlink: 0, size: 2 ** 23 + 64 })
  while (fstatSync(region.file).size > 64) await sleep(20)
  t.same(kept.bytes(), Buffer.alloc(64, 7))
})

t.test('a shared-memory folder that is missing or too small is passed over', async (t) => {
  const folder = t.testdir()
  for (const [capacityBytes, preferred, expected] of [
    [1024, folder, folder],
    [2 ** 52, folder, tmpdir()],
    [1024, `${folder}/none`, tmpdir()],
  ]) {
    const region = new Region(capacityBytes, preferred)
    t.equal(region.open(), expected)
    t.same(region.write(Buffer.from('abc')).bytes().toString(), 'abc')
    region.close()
  }
})
