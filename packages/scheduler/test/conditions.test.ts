import t from 'tap'
import { drain, numbered, step, tensor, World } from './support.ts'

const flag = (name) => tensor(name, [1], { datatype: 'BOOL' })
const flags = (...data) => ({ datatype: 'BOOL', shape: [data.length, 1], data })
const plus = (amount) => ({ compute: ([x]) => [{ shape: x.shape, data: x.data.map((value) => value + amount) }] })

function worldWith(steps, spec = {}) {
  const world = new World()
  const [a, b] = [world.model('a', { ...plus(100), maxBatchSize: 2 }), world.model('b', plus(1000))]
  world.ensemble('e', steps, { inputs: [tensor('X'), flag('F')], ...spec })
  const answer = (...inputs) => {
    const call = world.call('e', inputs)
    drain(a, b)
    return call.failure?.message ?? call.outputs[0]
  }
  return { world, a, b, answer }
}

t.test('opposite steps merge in order, and a side with no rows is not called', async (t) => {
  const { world, a, b, answer } = worldWith([step('a', 'X', 'Y', { when: 'F' }), step('b', 'X', 'Y', { unless: 'F' })])
  t.same(answer(numbered(5), flags(1, 0, 1, 1, 0)).data, [100, 1001, 102, 103, 1004])
  t.same(answer(numbered(2, 2), flags(0, 0)), { shape: [2, 2], data: [1000, 1001, 1002, 1003] })
  t.same(answer(numbered(0, 2), flags()), { shape: [0, 0], data: [] })
  t.same(
    [a.batches.flat(), b.batches.flat()],
    [
      [0, 3],
      [1, 0],
    ],
  )
  t.ok(world.isClean)
})

t.test('readers inherit the rows, conditions nest, and otherwise fills the rest', async (t) => {
  const steps = [step('a', 'X', 'half', { when: 'F' }), step('b', 'half', 'Y', { unless: 'G', otherwise: { Y: 'X' } })]
  const { world, answer } = worldWith(steps, { inputs: [tensor('X'), flag('F'), flag('G')] })
  t.same(answer(numbered(5), flags(0, 1, 1, 0, 1), flags(0, 0, 1, 1, 0)).data, [0, 1101, 2, 3, 1104])
  t.same(answer(numbered(2), flags(0, 0), flags(0, 1)).data, [0, 1])
  t.ok(world.isClean)
})

t.test('an ensemble that does not batch runs a step on all of its tensor or not at all', async (t) => {
  const ends = { maxBatchSize: 0, inputs: [tensor('X', [-1, 1]), flag('F')], outputs: [tensor('Y', [-1, 1])] }
  const { world, answer } = worldWith([step('a', 'X', 'Y', { when: 'F', otherwise: { Y: 'X' } })], ends)
  const one = (value) => ({ ...flags(value), shape: [1] })
  t.same([answer(numbered(3), one(1)).data, answer(numbered(3), one(0))], [[100, 101, 102], numbered(3)])
  t.ok(world.isClean)
})

t.test("when applies before for_each, and a failure has the request's row number", async (t) => {
  const steps = [step('a', 'X', 'Y', { when: 'F', forEach: ['X'], otherwise: { Y: 'X' } })]
  const ends = { inputs: [tensor('X', [-1, 1]), flag('F')], outputs: [tensor('Y', [-1, 1])] }
  const { world, a, answer } = worldWith(steps, ends)
  t.same(answer(numbered(3, 2, 1), flags(1, 0, 1)), { shape: [3, 2, 1], data: [100, 101, 2, 3, 104, 105] })
  t.same(answer(numbered(2, 0, 1), flags(1, 0)), { shape: [2, 0, 1], data: [] })
  const call = world.call('e', [numbered(3, 1, 1), flags(0, 0, 1)])
  a.finish(0, { code: 'INTERNAL', message: 'no' })
  t.match(call.failure.message, /slice 0 of row 2: no$/)
  t.ok(world.isClean)
})

t.test('sides of unequal shapes, and a flag for other rows, fail the request', async (t) => {
  const world = new World()
  const widen = world.model('widen', { compute: ([x]) => [numbered(x.shape[0], 3)] })
  const judge = world.model('judge', { outputs: [flag('Y')], compute: () => [flags(1, 0)] })
  world.ensemble('e', [step('judge', 'X', 'F'), step('widen', 'X', 'Y', { when: 'F', otherwise: { Y: 'X' } })])
  const calls = [world.call('e', [numbered(2)]), world.call('e', [numbered(3)])]
  drain(judge, widen)
  t.match(calls[0].failure.message, /merging tensor 'Y': .* is \[1\] for row 1 and \[3\] for row 0/)
  t.match(calls[1].failure.message, /tensor 'X' has the shape \[3,1\], but the condition 'F' gives it 2 rows/)
  t.ok(world.isClean)
})

t.test('steps chain only if they have the same rows', async (t) => {
  const onwardOf = (steps) => {
    const { world, a, b } = worldWith(steps)
    world.call('e', [numbered(2), flags(1, 0)])
    const { length } = a.running[0].onward
    drain(a, b)
    return length
  }
  const last = step('b', 'half', 'Y', { when: 'F', otherwise: { Y: 'X' } })
  t.equal(onwardOf([step('a', 'X', 'half', { when: 'F' }), last]), 1)
  t.equal(onwardOf([step('a', 'X', 'half'), last]), 0)
})
