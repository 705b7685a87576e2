// The installer, with a script in place of npm; set-up runs it with the real one.
import { execFile } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { LLAMA_VERSION } from '@consort/backends'
import t from 'tap'
import { standInDriver } from '../../../scripts/test/gpu-stand-in/index.ts'
import { repository, until } from '../../runtime/test/support.ts'
import { COMMAND, FREE_PORTS } from './support.ts'

/** It makes a folder for each dependency, and a library that loads unless NPM_DOES says otherwise. */
const NPM = `#!${process.execPath}
const fs = require('node:fs')
const { dependencies } = JSON.parse(fs.readFileSync('package.json'))
const { packages } = JSON.parse(fs.readFileSync('package-lock.json'))
const locked = Object.keys(dependencies).map((name) => packages['node_modules/' + name].version)
fs.writeFileSync(process.env.NPM_CALL, JSON.stringify({ dependencies, locked, args: process.argv.slice(2) }))
for (const name in dependencies) fs.mkdirSync('node_modules/' + name + '/dist', { recursive: true })
const does = process.env.NPM_DOES
const getLlama = does === 'break' ? 'throw new Error("no binary fits")' : ''
fs.writeFileSync('node_modules/node-llama-cpp/dist/index.js', 'exports.getLlama = async () => {' + getLlama + '}')
if (does === 'fail') console.error('the registry is down'), process.exit(1)
if (does === 'hang') setTimeout(() => {}, 60_000)
`
const NAME = `node-llama-cpp-${LLAMA_VERSION}`
const [bin, target] = [repository(t), repository(t)]
const call = join(bin, 'call.json')
writeFileSync(join(bin, 'npm'), NPM, { mode: 0o755 })

function consort(args, variables = {}) {
  rmSync(call, { force: true })
  const env = {
    ...process.env,
    PATH: bin,
    CONSORT_LLAMA_DIR: target,
    NPM_CALL: call,
    CUDA_VISIBLE_DEVICES: '',
    ...variables,
  }
  let child
  const result = new Promise((resolve) => {
    child = execFile(process.execPath, [COMMAND, ...args], { env }, (error, stdout, stderr) => {
      const npm = existsSync(call) ? JSON.parse(readFileSync(call, 'utf8') || '{}') : undefined
      resolve({ status: error?.code ?? 0, text: stdout + stderr, npm })
    })
  })
  return Object.assign(result, { child })
}
const install = (variables?, ...flags) => consort(['install-llama', ...flags], variables)

t.test('serve, check and doctor name the command', async (t) => {
  const models = repository(t, { chat: { config: 'backend: "llama"', files: { '1/model.gguf': 'GGUF' } } })
  const text = /run `consort install-llama`/
  t.match(await consort(['serve', '--model-repository', models, ...FREE_PORTS]), { status: 1, text })
  t.match(await consort(['check', models]), { status: 0, text })
  t.match(await consort(['doctor']), { status: 0, text })
})

t.test('an install that fails or is interrupted leaves nothing', async (t) => {
  t.match(await install({ NPM_DOES: 'fail' }), { status: 1, text: /the registry is down/ })
  t.match(await install({ NPM_DOES: 'break' }), { status: 1, text: /does not load on this machine: no binary fits/ })
  t.match(await install({ PATH: target }), { status: 1, text: /no `npm` on PATH/ })
  const hanging = install({ NPM_DOES: 'hang' })
  await until(() => existsSync(call))
  hanging.child.kill('SIGINT')
  t.match(await hanging, { status: 1, text: /interrupted/ })
  t.same(readdirSync(target), [])
})

t.test('it fetches one build, runs no script, and repairs what is damaged', async (t) => {
  const { status, npm } = await install()
  t.equal(status, 0)
  t.same(Object.values(npm.dependencies), [LLAMA_VERSION, LLAMA_VERSION])
  t.same(npm.locked, [LLAMA_VERSION, LLAMA_VERSION])
  t.ok(npm.args.includes('--ignore-scripts') && npm.args.includes('--omit=optional'))
  t.equal((await install()).npm, undefined, 'a second run fetches nothing')
  writeFileSync(join(target, NAME, 'node_modules/node-llama-cpp/dist/index.js'), '(')
  t.match(await install(), { status: 0, npm: {} })
  t.same(readdirSync(target), [NAME])
})

t.test(
  'a GPU or the flag chooses the build',
  { skip: process.platform !== 'linux' || process.arch !== 'x64' },
  async (t) => {
    const gpu = { ...standInDriver(t), CUDA_VISIBLE_DEVICES: undefined }
    t.match(await install({ NPM_DOES: 'fail' }, '--build', 'cuda'), { status: 1 })
    t.match(
      await install(gpu, '--build', 'cpu'),
      { text: /cpu build is installed/, npm: undefined },
      'the old one stays',
    )
    t.ok('@node-llama-cpp/linux-x64-cuda' in (await install(gpu)).npm.dependencies)
    t.match(await install(), { text: /cuda build is installed/, npm: undefined })
  },
)
