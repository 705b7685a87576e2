// The fallbacks for macOS and Windows, reached here by naming that platform or by taking a facility away.
import { once } from 'node:events'
import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs'
import * as fs from 'node:fs/promises'
import { dirname, join } from 'node:path'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { explainUnloadable } from '../../backends/dist/onnx/unloadable.js'
import { findInterpreter } from '../../backends/dist/python/interpreter.js'
import { startJanitor } from '../../backends/dist/python/janitor.js'
import { script } from '../../runtime/test/python-support.ts'
import { repository, tensor } from '../../runtime/test/support.ts'
import { NOT_FOUND, openQuery } from '../../server/dist/metrics/gpu-query.js'
import { startServer } from './support.ts'

const root = t.testdir()

function write(path, content = '') {
  const file = join(root, path)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content)
  chmodSync(file, 0o755)
  return file
}

const SYSTEMS = {
  // As in Apple's own build, and those for macOS before 11.
  darwin: { python: 'bin/python', lacks: 'del os.preadv, os.pwritev, select.poll' },
  win32: {
    python: 'Scripts/python.exe',
    lacks: `
del os.preadv, os.pwritev, os.pread, os.pwrite, os.fork, os.register_at_fork, os.getpgrp, os.set_blocking
del select.poll, signal.pthread_sigmask
def growing(fd, length, offset=0, plain=mmap.mmap):
    if os.fstat(fd).st_size < offset + length:
        os.ftruncate(fd, offset + length)
    return plain(fd, length, offset=offset)
mmap.mmap = growing
def one_way(fd, data, plain=os.write):
    assert fd != 3, "this would wait for the read"
    return plain(fd, data)
os.write = one_way`,
  },
}

for (const [platform, { python, lacks }] of Object.entries(SYSTEMS)) {
  t.test(`Python models with only what ${platform} has`, async (t) => {
    const site = dirname(write(`${platform}/sitecustomize.py`, `import mmap, os, select, signal\n${lacks}`))
    write(`${platform}/${python}`, `#!/bin/sh\nPYTHONPATH='${site}' exec '${PYTHON}' "$@"`)
    const pretend = write(
      `${platform}/pretend.cjs`,
      `Object.defineProperty(process, 'platform', { value: '${platform}' })`,
    )
    const wide = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
    const models = repository(t, {
      double: script('await asyncio.sleep(0)\n| return x * 2', wide),
      // Its tensors are too large for the part of the region that is always mapped.
      caller: script(`assert not hasattr(os, "preadv")
        | large = np.arange(500_001, dtype=np.float32).reshape(1, -1)
        | assert (call("double", large) == large * 2).all()
        | return call("double", x)`),
    })
    const env = { ...process.env, NODE_OPTIONS: `--require="${pretend}"` }
    const server = await startServer(t, models, ['--python', site], { env })
    t.same(await Promise.all([1, 2, 3].map((x) => server.infer('caller', x))), [2, 4, 6])
    server.child.kill()
    t.equal(await server.status, 0)
  })
}

t.test('the names that Python goes by', async (t) => {
  const paths = ['WindowsApps/python.exe', 'launcher/py.exe', 'own/python.exe', 'plain/python', 'conda/python.exe']
  const [alias, py, own, plain, conda] = paths.map((path) => write(path))
  const before = process.env.PATH
  t.teardown(() => void (process.env.PATH = before))
  for (const [platform, onPath, name, expected] of [
    ['win32', [alias, py, own], undefined, own],
    ['win32', [alias, py], undefined, py],
    ['win32', [alias], undefined, alias],
    ['win32', [py], 'py.exe', py],
    ['win32', [], dirname(conda), conda],
    ['darwin', [plain], undefined, plain],
  ]) {
    process.env.PATH = onPath.map(dirname).join(':')
    t.equal((await findInterpreter(name, platform)).command, expected)
  }
  await t.rejects(findInterpreter(undefined, 'win32'), /no python on PATH: .*winget/)
})

t.test('with no shell, an unpacked environment is still removed', async (t) => {
  const folder = dirname(write('unpacked/file'))
  const janitor = startJanitor(folder, join(root, 'no-shell'))
  janitor.stdin.destroy()
  await once(janitor, 'exit')
  t.equal(janitor.spawnfile, process.execPath)
  t.notOk(existsSync(folder))
})

t.test('with no shell, the GPUs are still asked', async (t) => {
  const ask = (command) =>
    new Promise((resolve) => {
      const lines = []
      const listener = { onLine: (line) => lines.push(line), onStatus: (status) => resolve([...lines, status]) }
      openQuery(command, listener, join(root, 'no-shell')).run()
    })
  t.same(await ask(['printf', 'a, 1\\r\\nb, 2\\r\\n']), ['a, 1', 'b, 2', 0])
  t.same(await ask(['sh', '-c', 'exit 9']), [9])
  t.same(await ask([join(root, 'absent')]), [NOT_FOUND])
})

t.test("where names ignore case, a model has only its folder's", async (t) => {
  const models = dirname(dirname(write('models/resnet/config.pbtxt')))
  const { Repositories } = await t.mockImport('../../runtime/dist/repository/scan.js', {
    'node:fs/promises': { ...fs, readdir: (path) => fs.readdir(path.replace('ResNet', 'resnet')) },
  })
  t.same(await new Repositories([models]).locate('resnet'), [join(models, 'resnet')])
  t.same(await new Repositories([models]).locate('ResNet'), [])
})

t.test('an ONNX Runtime that does not load says what to do', async (t) => {
  const error = new Error('the cause\nits stack')
  t.match(explainUnloadable(error, 'darwin/x64'), /no build for darwin\/x64: on Apple silicon/)
  t.match(explainUnloadable(error, 'win32/x64'), /\(the cause\): .*VCRedist/)
  t.match(explainUnloadable(error, 'linux/x64'), /\(the cause\): .*Alpine/)
})
