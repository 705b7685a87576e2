import t from 'tap'
import { numbered, step, World } from './support.ts'

t.test('a long chain is cut at the same places, wherever a worker takes it up', async (t) => {
  const world = new World()
  const model = world.model('a', { compute: ([x]) => [x] })
  const length = 40
  const name = (at) => (at === 0 ? 'X' : at === length ? 'Y' : `after_${at}`)
  world.ensemble(
    'e',
    Array.from({ length }, (_, at) => step('a', name(at), name(at + 1))),
  )
  const call = world.call('e', [numbered(1)])
  const ends = new Set()
  for (let at = 1; at <= length; at++) {
    ends.add(at + model.running[0].onward.length)
    model.finish(0)
  }
  t.strictSame([...ends], [8, 24, 40])
  t.same(call.outputs[0].data, [0])
  t.ok(world.isClean)
})
