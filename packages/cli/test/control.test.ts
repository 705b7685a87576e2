import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { adder, adding } from '../../runtime/test/control-support.ts'
import { javascript, repository, until } from '../../runtime/test/support.ts'
import { startServer } from './support.ts'

t.test('--watch follows a helper module', async (t) => {
  const model = javascript(`export { execute } from './helper.mjs'`)
  model.files['1/helper.mjs'] = adding(1)
  const folder = repository(t, { model })
  const { infer } = await startServer(t, folder, ['--watch'])
  t.equal(await infer('model', 0), 1)
  writeFileSync(join(folder, 'model/1/helper.mjs'), adding(2))
  await until(async () => (await infer('model', 0)) !== 1)
  t.equal(await infer('model', 0), 2)
})

t.test('explicit mode loads only what --load-model names', async (t) => {
  const folder = repository(t, { a: adder(1), b: adder(2) })
  const { infer } = await startServer(t, folder, ['--model-control-mode=explicit', '--load-model=a'])
  t.equal(await infer('a', 0), 1)
  t.match(await infer('b', 0), /^404/)
})
