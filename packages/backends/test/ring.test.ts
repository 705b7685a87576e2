import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import fc from 'fast-check'
import t from 'tap'
import { Ring } from '../dist/pool/ring.js'

const cell = fc.oneof(fc.constant(undefined), fc.integer(), fc.maxSafeNat(), fc.double({ min: 0, noNaN: true }))

t.test('it gives back in order what it took, and refuses only what does not fit', async (t) => {
  const steps = fc.array(fc.option(fc.tuple(fc.array(cell, { maxLength: 5 }), fc.nat(3000))), { size: 'large' })
  const property = fc.property(steps, (steps) => {
    const ring = new Ring()
    // Its counters wrap after the first few cells.
    new Int32Array(ring.memory).fill(2 ** 31 - 10, 0, 2)
    const held = []
    return steps.every((step) => {
      if (!step) return JSON.stringify(ring.shift()) === JSON.stringify(held.shift())
      const message = [...step[0], ...new Array(step[1]).fill(7)]
      const fits = [...held, message].reduce((cells, { length }) => cells + length + 1, 0) <= 8192
      if (fits) held.push(message)
      return ring.push(message) === fits && ring.isEmpty === (held.length === 0)
    })
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 40 }))
})

t.test('a message with anything but numbers is refused whole', async (t) => {
  const ring = new Ring()
  t.same(
    [ring.push([1, {}]), ring.push([1, NaN]), ring.push(['1']), ring.push([1, undefined])],
    [false, false, false, true],
  )
  t.strictSame([ring.shift(), ring.shift()], [[1, undefined], undefined])
})

t.test('no wake-up is lost between two threads', async (t) => {
  const [there, back] = [new Ring(), new Ring()]
  const echo = `import('${new URL('../dist/pool/ring.js', import.meta.url)}').then(({ Ring }) => {
    const [there, back] = require('node:worker_threads').workerData.map((memory) => new Ring(memory))
    for (;;) {
      const seen = there.signals, message = there.shift()
      if (!message) there.wait(seen, Infinity)
      else if (message.length === 0) break
      else back.push(message)
    }
  })`
  const worker = new Worker(echo, { eval: true, execArgv: [], workerData: [there.memory, back.memory] })
  let sum = 0
  for (let number = 1; number <= 5000; number++) {
    const seen = back.signals
    there.push([number])
    await back.waitAsync(seen)
    for (let message; (message = back.shift());) sum += message[0]
  }
  there.push([])
  await once(worker, 'exit')
  for (let message; (message = back.shift());) sum += message[0]
  t.equal(sum, (5000 * 5001) / 2)
})
