// Other platforms, reached here by naming them or by taking a facility away.
import { spawnSync } from 'node:child_process'
import * as fs from 'node:fs/promises'
import { join } from 'node:path'
import t from 'tap'
import { explainUnloadable } from '../../backends/dist/onnx/unloadable.js'
import { addGraph, onnx, repository } from '../../runtime/test/support.ts'
import { COMMAND, startServer } from './support.ts'

const root = t.testdir({
  'windows.cjs': "Object.defineProperty(process, 'platform', { value: 'win32' })",
  models: { resnet: { 'config.pbtxt': '' } },
})
const onWindows = (...args) =>
  spawnSync(process.execPath, ['--require', join(root, 'windows.cjs'), ...args], { encoding: 'utf8' })

t.test('on Windows, the command, Consort.open and set-up send the user to WSL 2', async (t) => {
  const open = "import('consort').then(({ Consort }) => Consort.open({ modelRepository: 'models' }))"
  for (const args of [[COMMAND, 'doctor'], ['--eval', open], ['scripts/setup.js']]) {
    t.match(onWindows(...args), {
      status: 1,
      stderr: /: Consort does not run on native Windows, so run it under WSL 2/,
    })
  }
})

t.test('on Windows, the client works', async (t) => {
  const { url } = await startServer(t, repository(t, { add: onnx(addGraph()) }))
  const ask = `import('consort/client').then(({ Client }) => new Client('${url}').isReady()).then(console.log)`
  t.match(onWindows('--eval', ask), { status: 0, stdout: 'true' })
})

t.test("where names ignore case, a model has only its folder's", async (t) => {
  const models = join(root, 'models')
  const { Repositories } = await t.mockImport('../../runtime/dist/repository/scan.js', {
    'node:fs/promises': { ...fs, readdir: (path) => fs.readdir(path.replace('ResNet', 'resnet')) },
  })
  const repositories = new Repositories([models], {})
  t.same(await repositories.locate('resnet'), [join(models, 'resnet')])
  t.same(await repositories.locate('ResNet'), [])
})

t.test('an ONNX Runtime that does not load says what to do', async (t) => {
  const error = new Error('the cause\nits stack')
  t.match(explainUnloadable(error, 'darwin/x64'), /no build for darwin\/x64: on Apple silicon/)
  t.match(explainUnloadable(error, 'linux/x64'), /\(the cause\): .*Alpine/)
})
