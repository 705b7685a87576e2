import { Arena } from '@consort/tensor'
import t from 'tap'
import { until } from '../../runtime/test/support.ts'
import { Shortcut } from '../dist/pool/shortcut.js'
import { JAVASCRIPT, ONNX } from '../dist/sources.js'
import { Lingerer } from '../dist/thread/lingerer.js'

t.test('a thread can be stopped before anything is opened on it', async (t) => {
  const causes = []
  const thread = JAVASCRIPT.spawn({ arena: new Arena(2 ** 20) }, { onExit: (cause) => causes.push(cause) })
  await thread.stop('it was stopped')
  await new Promise(setImmediate)
  t.same(causes, ['it was stopped'])
})

t.test('the bundle that wakes a thread is not overtaken by those that follow it', async (t) => {
  const slots = []
  const listener = { onReport: ({ slot }) => slots.push(slot), onExit() {} }
  const thread = ONNX.spawn({ arena: new Arena(2 ** 20) }, listener)
  t.teardown(() => thread.stop('it was stopped'))
  await thread.close(0)
  // Loading the library keeps the thread busy, so that all the bundles are there when it comes to them.
  thread.open(0, { settings: { kind: 'encode' }, path: '' }).catch(() => {})
  await new Promise(setImmediate)
  for (const slot of [0, 1, 2]) {
    thread.add(slot, { calls: [], onward: [] }, [{ id: 0, config: {} }])
    // It is then reported without a model.
    thread.takeBack(slot)
    thread.flush()
  }
  await until(() => slots.length === 3)
  t.same(slots, [0, 1, 2])
})

t.test('a thread that never runs out of bundles still gives way to the next task, which takes them over', async (t) => {
  const shortcut = new Shortcut(() => {})
  t.teardown(() => shortcut.close())
  const lingerer = new Lingerer(shortcut.memory)
  for (const number of [1, 2, 3]) shortcut.jobs.push([number])
  t.same(lingerer.next(), [1])
  shortcut.announceTask()
  t.equal(lingerer.next(), undefined)
  t.same(lingerer.startTask(), [[2], [3]])
  shortcut.jobs.push([4])
  t.same(lingerer.next(), [4])
})
