// Loads that never end by themselves.
import t from 'tap'
import { adder, controlled, script } from './control-support.ts'
import { ensemble, javascript, pipe, until } from './support.ts'

const EXPLICIT = { modelControlMode: 'explicit' }
const HANGS = script({ head: 'import time', initialize: 'print("hanging", flush=True); time.sleep(3600)' })
const hanging = ({ log }, count = 1) => until(() => log.filter(({ message }) => message === 'hanging').length >= count)

t.test('an unload ends the loads that run and those that wait', async (t) => {
  const models = { hangs: HANGS, waits: adder(1), e: ensemble(pipe('hangs')) }
  const served = await controlled(t, models, { ...EXPLICIT, modelLoadThreadCount: 1 })
  const { control, runtime, ask } = served
  const givenUp = (name) => t.rejects(control.load(name), /its load was given up/)
  const refused = [givenUp('hangs'), givenUp('hangs')]
  await hanging(served)
  refused.push(givenUp('waits'), givenUp('e'))
  await until(async () => (await control.index()).every(({ state }) => state === 'LOADING'))
  for (const name of ['waits', 'e', 'hangs']) await control.unload(name)
  await Promise.all(refused)
  await until(() => runtime.workers().length === 0)
  t.ok(await runtime.allModelsReady())
  await control.load('waits')
  t.equal(await ask('waits'), 1)
})

t.test('a load of mended code takes the place of one that hangs', async (t) => {
  const served = await controlled(t, { hangs: HANGS }, EXPLICIT)
  const refused = t.rejects(served.control.load('hangs'), /its load was given up/)
  await hanging(served)
  served.write('hangs/1/model.py', script({ execute: 'y = x + 1' }).files['1/model.py'])
  await served.control.load('hangs')
  await refused
  t.equal(await served.ask('hangs'), 1)
})

t.test('as many as load at once hold up no other', async (t) => {
  const names = ['a', 'b', 'c', 'd']
  const served = await controlled(
    t,
    { ...Object.fromEntries(names.map((name) => [name, HANGS])), fine: adder(1) },
    EXPLICIT,
  )
  for (const name of names) served.control.load(name).catch(() => {})
  await hanging(served, names.length)
  await served.control.load('fine')
  t.equal(await served.ask('fine'), 1)
})

t.test('a load has a time limit, at the start too', async (t) => {
  const models = { hangs: HANGS, spins: javascript('for (;;);') }
  const options = { ...EXPLICIT, loadModels: ['spins'], exitOnError: false, modelLoadTimeoutMs: 500 }
  const { control, runtime, rows } = await controlled(t, models, options)
  const reason = /did not load within 0.5 s \(--model-load-timeout-secs\)/
  await t.rejects(control.load('hangs'), reason)
  t.match(await rows('spins'), [{ state: 'UNAVAILABLE', reason }])
  await until(() => runtime.workers().length === 0)
})
