import { readFileSync, readlinkSync } from 'node:fs'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { script } from '../../runtime/test/python-support.ts'
import { javascript, loopGraph, onnx, repository, until } from '../../runtime/test/support.ts'
import { startServer } from './support.ts'

const onLinux = { skip: process.platform !== 'linux' }

/** A zombie that nobody has reaped counts as gone. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

for (const target of ['the server', 'its whole process group']) {
  t.test(
    `SIGKILL of ${target} leaves no process and no file, even in the middle of an execution`,
    onLinux,
    async (t) => {
      // This holds the interpreter's lock, so no other thread of the process can run.
      const folder = repository(t, {
        stuck: script('print("stuck")\n| ctypes.PyDLL(None).sleep(600)'),
        idle: script('return x', {
          setup: 'import subprocess\n| print("helper", subprocess.Popen(["sleep", "120"]).pid)',
        }),
        loop: onnx(loopGraph(), { extra: 'instance_group { count: 1 }' }),
        spin: javascript(`import { spawn } from 'node:child_process'
          console.log('child', spawn('sleep', ['120']).pid)
          export function execute() { for (console.log('spinning'); ; ); }`),
      })
      const server = await startServer(t, folder, ['--python', PYTHON], { detached: true })
      const pids = (await server.get('/v2/consort/workers')).workers.map(({ id }) => id)
      for (const word of [/^helper/, /^child/]) pids.push(Number((await server.logged(word)).msg.split(' ')[1]))
      for (const model of ['loop', 'spin', 'stuck']) server.infer(model, 1e15).catch(() => {})
      await server.logged(/^spinning$/)
      t.match(await server.logged(/^stuck$/), { model: 'stuck' })

      t.equal(readlinkSync(`/proc/${pids[0]}/fd/4`), '/memfd:consort (deleted)', 'the arena has no name')
      process.kill(target === 'the server' ? server.child.pid : -server.child.pid, 'SIGKILL')
      await until(() => !pids.some(isRunning))
      t.equal(pids.length, 6)
    },
  )
}

t.test('a signal to the whole group, as from a terminal, lets Python finish and finalize', onLinux, async (t) => {
  const model = script('print("begun")\n| time.sleep(0.5)\n| return x + 1')
  model.files['1/model.py'] += '\n    def finalize(self):\n        print("finalized")\n'
  const server = await startServer(t, repository(t, { m: model }), ['--python', PYTHON], { detached: true })
  const answer = server.infer('m', 1)
  await server.logged(/^begun$/)
  process.kill(-server.child.pid, 'SIGINT')
  t.equal(await answer, 2)
  t.equal(await server.status, 0)
  t.same(
    server
      .log()
      .slice(-1)
      .map(({ msg }) => msg),
    ['finalized'],
  )
})
