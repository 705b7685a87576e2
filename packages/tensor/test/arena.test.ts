import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { Allocator, Arena, arenaMemory, PAGE_BYTES } from '@consort/tensor'
import fc from 'fast-check'
import t from 'tap'

const filled = (length, value) => [Buffer.alloc(length, value)]

t.test('blocks never overlap, and all memory comes back', async (t) => {
  const size = fc.oneof(fc.integer({ min: 0, max: 5000 }), fc.integer({ min: 0, max: 5 * PAGE_BYTES }))
  const operations = fc.array(fc.oneof(fc.record({ write: size }), fc.record({ release: fc.nat() })), {
    maxLength: 120,
    size: 'max',
  })
  const property = fc.property(operations, (steps) => {
    const arena = new Arena(arenaMemory(1000 * PAGE_BYTES))
    const live = []
    for (const [mark, step] of steps.entries()) {
      if ('write' in step) live.push({ mark, block: arena.write(filled(step.write, mark)) })
      else live.splice(step.release % (live.length || 1), 1)[0]?.block.release()
    }
    const intact = live.every(({ mark, block }) => block.bytes().equals(filled(block.byteLength, mark)[0]))
    const aligned = live.every(({ block }) => block.offset % 8 === 0)
    for (const { block } of live) block.release()
    return intact && aligned && arena.liveBytes === 0 && arena.countBlocks() === 0
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 100 }))
})

t.test('the lowest free addresses are used first', async (t) => {
  const arena = new Arena(arenaMemory(16 * PAGE_BYTES))
  const [first] = [1, 2].map((mark) => arena.write(filled(2 * PAGE_BYTES, mark)))
  first.release()
  t.equal(arena.write(filled(3 * PAGE_BYTES, 3)).offset, 4 * PAGE_BYTES, 'a gap that is too small is skipped')
  t.equal(arena.write(filled(PAGE_BYTES, 4)).offset, 0)
})

t.test('a full arena refuses, names the flag, and recovers', async (t) => {
  const arena = new Arena(arenaMemory(4 * PAGE_BYTES))
  const all = arena.write(filled(4 * PAGE_BYTES, 1))
  for (const length of [1, PAGE_BYTES]) {
    t.throws(() => arena.write(filled(length, 2)), { code: 'UNAVAILABLE', message: /--memory-budget/ })
  }
  all.release()
  t.same([...arena.write(filled(2, 7)).bytes()], [7, 7])
})

t.test('releasing twice trips an assertion', async (t) => {
  const block = new Arena(arenaMemory(PAGE_BYTES)).write(filled(8, 1))
  block.release()
  t.throws(() => block.release(), /released twice/)
  t.throws(() => block.retain(), /freed block/)
})

t.test("a dead worker's unreported blocks are reclaimed, and its reported ones kept", async (t) => {
  const arena = new Arena(arenaMemory(16 * PAGE_BYTES))
  const owner = arena.addOwner()
  const worker = new Allocator(arena.memory, owner)
  const kept = [100, 3 * PAGE_BYTES].map((length) => arena.adopt(owner, worker.write(filled(length, 9)), length))
  for (const length of [100, 4000, 4000, 4000, 4000, 4000, 5 * PAGE_BYTES]) worker.write(filled(length, 1))

  arena.removeOwner(owner)
  t.equal(arena.countBlocks(), 2)
  const rest = arena.write(filled(12 * PAGE_BYTES, 2))
  t.ok(kept.every((block) => block.bytes().every((byte) => byte === 9)))
  for (const block of [...kept, rest]) block.release()
  t.equal(arena.write(filled(16 * PAGE_BYTES, 3)).offset, 0, 'every page is free again')
})

t.test('offsets past 4 GiB work', async (t) => {
  const arena = new Arena(arenaMemory(5 * 2 ** 30))
  arena.memory.owners.fill(9, 0, 2 ** 32 / PAGE_BYTES)
  const block = arena.write(filled(2 * PAGE_BYTES, 5))
  t.equal(block.offset, 2 ** 32)
  t.ok(block.bytes().equals(filled(2 * PAGE_BYTES, 5)[0]))
})

t.test('real threads that allocate at once never share a byte', async (t) => {
  const arena = new Arena(arenaMemory(256 * PAGE_BYTES))
  const source = `
    const { parentPort, workerData: { memory, owner, url } } = require('node:worker_threads')
    import(url).then(({ Allocator }) => {
      const allocator = new Allocator(memory, owner)
      const pattern = Buffer.alloc(70000, owner)
      const held = []
      let damaged = 0
      for (let round = 0; round < 30000 || held.length > 0; round++) {
        const length = 1 + ((round * 7919) % (round % 3 ? 3000 : 70000))
        if (round < 30000) held.push([allocator.write([pattern.subarray(0, length)]), length])
        if (held.length < 6 && round < 30000) continue
        const [offset, size] = held.shift()
        if (!allocator.view(offset, size).equals(pattern.subarray(0, size))) damaged++
        allocator.free(offset, size)
      }
      parentPort.postMessage(damaged)
    })`
  const url = import.meta.resolve('@consort/tensor')
  const threads = [1, 2, 3].map(() => {
    const workerData = { memory: arena.memory, owner: arena.addOwner(), url }
    return once(new Worker(source, { eval: true, execArgv: [], workerData }), 'message')
  })
  t.same((await Promise.all(threads)).flat(), [0, 0, 0])
  t.equal(arena.countBlocks(), 0)
})
