import { readdirSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { adder, adding, controlled, POLL, script } from './control-support.ts'
import { addGraph, ensemble, onnx, pipe, tensor, until } from './support.ts'

const models = { js: adder(1), clock: onnx(addGraph(0)), top: ensemble(pipe('js')) }
const { control, runtime, modelRepository, log, ask, rows, gives, says, loads, write } = await controlled(
  t,
  models,
  POLL,
)
const at = (path) => join(modelRepository, path)

/** Returns when the poller has acted on edits that came after all those so far. */
let ticks = 0
async function polled() {
  for (let round = 0; round < 2; round++) {
    write('clock/1/model.onnx', addGraph(++ticks))
    await gives('clock', ticks)
  }
}

function add(name, { config, files }) {
  for (const [path, content] of Object.entries({ ...files, 'config.pbtxt': config })) write(`.new/${path}`, content)
  renameSync(at('.new'), at(name))
}

t.test('a bad edit keeps the old model, is told once, and does not block the next', async (t) => {
  await t.rejects(control.load('js'), { code: 'UNAVAILABLE', message: /not allowed if polling is enabled/ })
  write('js/1/model.mjs', 'throw new Error("oops")')
  await says('js', /oops/)
  write('top/config.pbtxt', 'max_batch_size: many')
  await says('top', /max_batch_size/)
  await polled()
  t.match(await rows('js'), [{ state: 'READY' }])
  t.equal(await ask('top'), 1)
  t.equal(log.filter(({ level, message }) => level === 'error' && /failed to load.*oops/.test(message)).length, 1)
  t.ok(await runtime.allModelsReady())

  write('js/1/model.mjs', 'for (;;);')
  await until(() => runtime.workers().filter(({ models }) => models.includes('js:1')).length === 2)
  write('js/1/model.mjs', adding(2))
  await gives('top', 2)
  t.same(await rows('js'), [{ name: 'js', version: '1', state: 'READY' }])
  t.match(await rows('top'), [{ reason: /max_batch_size/ }])
  write('top/config.pbtxt', models.top.config)
  await until(async () => !(await rows('top'))[0].reason)
})

t.test('an ensemble that a step no longer fits keeps the old step until it is mended', async (t) => {
  const renamed = adder(3, { outputs: [tensor('Z')] })
  add('js/2', { config: '', files: { 'model.mjs': adding(3).replace('Y:', 'Z:') } })
  write('js/config.pbtxt', renamed.config)
  await says('top', /'Y'/)
  write('top/config.pbtxt', ensemble([{ model: 'js', inputs: { X: 'X' }, outputs: { Z: 'Y' } }]).config)
  t.match(await rows('top'), [{ state: 'READY' }])
  await gives('top', 3)

  renameSync(at('js'), at('.away'))
  await until(async () => (await rows('top'))[0].state === 'UNAVAILABLE')
  renameSync(at('.away'), at('js'))
  await gives('top', 3)
})

t.test('a Python helper that changes within a second, and files that are no edits', async (t) => {
  const model = script({
    head: 'import helper, time',
    initialize: 'open(pb.get_model_dir() + "/started.txt", "w").write(str(time.time()))',
    execute: 'open(pb.get_model_dir() + "/served.txt", "a").write("."); y = x + helper.AMOUNT',
  })
  model.files['1/helper.py'] = 'AMOUNT = 1'
  add('py', model)
  await gives('py', 1)
  await polled()
  for (const stray of ['py/1/.model.py.swp', 'py/1/model.py~', 'py/1/__pycache__/x.pyc', 'README.md', '.git/1/x']) {
    write(stray, 'x')
  }
  await ask('py')
  await polled()
  t.equal(loads('py'), 1)
  for (const amount of [2, 3]) {
    write('py/1/helper.py', `AMOUNT = ${amount}`)
    utimesSync(at('py/1/helper.py'), 1e9, 1e9)
    await gives('py', amount)
  }
})

t.test('a file that the model never stops writing does not hold up an edit', async (t) => {
  const writer = (amount) => `import { appendFileSync } from 'node:fs'
setInterval(() => appendFileSync(import.meta.dirname + '/beats.txt', '.'), 1).unref()
${adding(amount)}`
  add('busy', { config: adder(1).config, files: { '1/model.mjs': adding(1), '1/beats.txt': '' } })
  await gives('busy', 1)
  await polled()
  for (const amount of [2, 3]) {
    write('busy/1/model.mjs', writer(amount))
    await gives('busy', amount)
  }
  t.ok(log.some(({ message }) => /^'busy' has changed: .*model.mjs/.test(message)))
})

t.test('data that arrives during a load that fails for want of it brings another', async (t) => {
  const needy = (name) => `import { existsSync, writeFileSync } from 'node:fs'
const file = import.meta.dirname + '/' + ${name}
if (!existsSync(file)) {
  writeFileSync(file, '')
  throw new Error('no weights')
}
${adding(1)}`
  add('late', { config: adder(1).config, files: { '1/model.mjs': needy('"weights.bin"') } })
  await gives('late', 1)

  add('litter', { config: adder(1).config, files: { '1/model.mjs': needy('Math.random()') } })
  const tries = () => readdirSync(at('litter/1')).length - 1
  await until(() => tries() >= 3)
  await polled()
  t.equal(tries(), 3, 'but not for ever')
})

t.test('data that is added first, and read by a later edit, is watched from then on', async (t) => {
  add('reader', adder(1))
  await gives('reader', 1)
  await polled()
  write('reader/1/amount.txt', '2')
  await polled()
  t.equal(loads('reader'), 1)
  write(
    'reader/1/model.mjs',
    `import { readFileSync } from 'node:fs'
const amount = Number(readFileSync(import.meta.dirname + '/amount.txt', 'utf8'))
${adding('amount')}`,
  )
  await gives('reader', 2)
  write('reader/1/amount.txt', '3')
  await gives('reader', 3)
})

t.test("Kubernetes' swap of ..data", async (t) => {
  const publish = (folder, amount) => {
    write(`${folder}/mounted.v1/config.pbtxt`, onnx(addGraph()).config)
    write(`${folder}/mounted.v1/1/model.onnx`, addGraph(amount))
    symlinkSync(folder, at('..data_tmp'))
    renameSync(at('..data_tmp'), at('..data'))
  }
  publish('..first', 1)
  symlinkSync('..data/mounted.v1', at('mounted.v1'))
  await gives('mounted.v1', 1)
  publish('..second', 2)
  rmSync(at('..first'), { recursive: true })
  await gives('mounted.v1', 2)
  t.notOk((await control.index()).some(({ name }) => name.startsWith('.')))
})
