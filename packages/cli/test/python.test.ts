import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { script } from '../../runtime/test/python-support.ts'
import { repository, until } from '../../runtime/test/support.ts'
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
      })
      const server = await startServer(t, folder, ['--python', PYTHON], { detached: true })
      const pids = (await server.get('/v2/consort/workers')).workers.map(({ id }) => id)
      pids.push(Number((await server.logged(/^helper/)).msg.split(' ')[1]))
      server.infer('stuck', 1).catch(() => {})
      t.match(await server.logged(/^stuck$/), { model: 'stuck' })

      const open = readdirSync(`/proc/${pids[0]}/fd`).map((fd) => readlinkSync(`/proc/${pids[0]}/fd/${fd}`))
      const region = open.find((path) => /consort-[0-9a-f-]{36}/.test(path))
      t.match(region, / \(deleted\)$/)
      t.notOk(existsSync(region.replace(' (deleted)', '')))
      process.kill(target === 'the server' ? server.child.pid : -server.child.pid, 'SIGKILL')
      await until(() => !pids.some(isRunning))
      t.equal(pids.length, 3)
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
