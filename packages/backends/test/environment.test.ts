import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { PythonEnvironments } from '@consort/backends'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'

const root = t.testdir({ tmp: {}, model: { 'broken.tar.gz': 'no archive' }, empty: {}, moved: { bin: {} } })
const [tmp, model, venv, conda] = ['tmp', 'model', 'model/venv', 'conda'].map((name) => join(root, name))
process.env.TMPDIR = tmp

execFileSync(PYTHON, ['-m', 'venv', '--without-pip', venv])
execFileSync(PYTHON, ['-m', 'venv', '--without-pip', conda])
mkdirSync(join(conda, 'conda-meta'))
writeFileSync(join(conda, 'bin/conda-unpack'), 'import sys; open(sys.prefix + "/relocated", "w")')
symlinkSync(join(root, 'gone/python3.9'), join(root, 'moved/bin/python'))
execFileSync('tar', ['-czf', join(model, 'flat.tar.gz'), '-C', venv, '.'])
execFileSync('tar', ['-czf', join(model, 'nested.tar.gz'), '-C', root, 'conda'])

function open(t, python) {
  const lines = []
  const environments = new PythonEnvironments(python, { info: (_, line) => lines.push(line) })
  t.teardown(() => environments.close())
  return { environments, lines }
}

function withEnv(t, changes) {
  const before = process.env
  process.env = { ...before, ...changes }
  t.teardown(() => void (process.env = before))
}

const prefixOf = ({ command, env }) =>
  execFileSync(command, ['-c', 'import sys; print(sys.prefix)'], { env, encoding: 'utf8' }).trim()

t.test("the server's interpreter", async (t) => {
  withEnv(t, { PATH: `${join(root, 'empty')}:${join(venv, 'bin')}` })
  for (const python of [undefined, 'python', join(venv, 'bin/python'), venv]) {
    t.equal(prefixOf(await open(t, python).environments.resolve(undefined, model)), venv, String(python))
  }
})

t.test('a bare name means the environment of that name, and never a command that is not Python', async (t) => {
  const before = process.cwd()
  t.teardown(() => process.chdir(before))
  process.chdir(model)
  await t.rejects(open(t, 'env').environments.resolve(undefined, model), /'env' is no executable/)
  for (const name of ['env', 'python3']) {
    symlinkSync(venv, name)
    t.equal((await open(t, name).environments.resolve(undefined, model)).command, join(model, name, 'bin/python3'))
  }
})

t.test('what is missing is named, with the fix', async (t) => {
  for (const [setting, says] of [
    ['nothing', /EXECUTION_ENV_PATH must name .*model\/nothing does not exist/],
    ['../empty', /empty holds no bin\/python/],
    ['../moved', /links to .*gone\/python3.9, which is missing/],
    ['broken.tar.gz', /broken.tar.gz could not be unpacked: .*tar/],
  ]) {
    await t.rejects(open(t).environments.resolve(setting, model), says)
  }
  withEnv(t, { PATH: join(root, 'empty') })
  for (const [python, says] of [
    [undefined, /no python3 on PATH: install Python with `.+`.*--python/],
    ['python4', /--python .*'python4' is not on PATH.*install Python with `/],
    [join(model, 'broken.tar.gz'), /--python .*is no executable/],
    [join(root, 'empty'), /--python .*holds no bin\/python/],
  ]) {
    await t.rejects(open(t, python).environments.resolve(undefined, model), says)
  }
})

t.test("a model's environment is activated", async (t) => {
  withEnv(t, { PYTHONHOME: '/elsewhere', LD_LIBRARY_PATH: '/own' })
  const { environments } = open(t, 'python4')
  for (const setting of [venv, 'venv', '$$TRITON_MODEL_DIRECTORY/venv']) {
    const found = await environments.resolve(setting, model)
    t.equal(prefixOf(found), venv, setting)
    t.has(found.env, { PATH: `${venv}/bin:${process.env.PATH}`, VIRTUAL_ENV: venv, LD_LIBRARY_PATH: '/own' })
  }
  t.has((await environments.resolve(conda, model)).env, { CONDA_PREFIX: conda, LD_LIBRARY_PATH: `${conda}/lib:/own` })
})

t.test('an archive is unpacked once, and removed on closing', async (t) => {
  const { environments, lines } = open(t)
  symlinkSync(join(model, 'flat.tar.gz'), join(root, 'link.tar.gz'))
  const settings = ['flat.tar.gz', '../link.tar.gz', 'nested.tar.gz']
  const found = await Promise.all(settings.map((setting) => environments.resolve(setting, model)))
  const [flat, linked, nested] = found.map(prefixOf)
  t.equal(linked, flat)
  t.equal(lines.length, 2)
  t.ok(flat.startsWith(tmp) && nested.startsWith(tmp))
  t.ok(existsSync(join(nested, 'relocated')), 'conda-unpack has run')
  await environments.close()
  t.strictSame(readdirSync(tmp), [])
})

t.test('closing stops an unpacking', async (t) => {
  const { promise, environments } = await new Promise((resolve) => {
    const environments = new PythonEnvironments(undefined, { info: () => resolve({ promise, environments }) })
    const promise = environments.resolve('flat.tar.gz', model)
  })
  await Promise.all([t.rejects(promise, /could not be unpacked/), environments.close()])
  t.strictSame(readdirSync(tmp), [])
})

t.test('nothing outlives a server that never closes', async (t) => {
  const script = `import { PythonEnvironments } from '@consort/backends'
    const { command } = await new PythonEnvironments(undefined, { info() {} }).resolve('flat.tar.gz', process.argv[1])
    console.log(command)
    process.stdin.resume()`
  const endings = {
    'SIGKILL of its process group': [(server) => process.kill(-server.pid, 'SIGKILL'), [null, 'SIGKILL']],
    'running out of work': [(server) => server.stdin.end(), [0, null]],
  }
  for (const [name, [end, status]] of Object.entries(endings)) {
    const server = spawn(process.execPath, ['--input-type=module', '-e', script, model], {
      cwd: dirname(import.meta.dirname),
      env: { PATH: process.env.PATH, TMPDIR: tmp },
      detached: true,
      stdio: ['pipe', 'pipe', 'inherit'],
    })
    const [line] = await once(server.stdout, 'data')
    t.ok(existsSync(String(line).trim()))
    end(server)
    t.strictSame(await once(server, 'exit'), status, name)
    while (readdirSync(tmp).length > 0) await sleep(10)
  }
})
