// The log of the real command, with readers and disks that fail it, and models that flood it.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, existsSync, openSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { freePorts } from '../../../scripts/ports.ts'
import { javascript, python, repository, until } from '../../runtime/test/support.ts'
import { COMMAND, startServer } from './support.ts'

const printer = javascript(`export function execute({ inputs }) {
    for (let n = 0; n < inputs.X.data[0]; n++) console.log('line', 'x'.repeat(10_000))
    return { Y: inputs.X }
  }
  export const finalize = () => console.log('finalized')`)
const script = (statement) =>
  python(`import os, sys
import triton_python_backend_utils as pb_utils
class TritonPythonModel:
    def execute(self, requests):
        ${statement}
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", r.inputs()[0].as_numpy())]) for r in requests]
`)
const PRINTERS = repository(t, { printer, other: printer })
/** So many of the printer's lines are more than the log keeps for one model. */
const FLOOD = 300

/** A server whose ports are known without its log. */
async function start(t, stderr, flags = []) {
  const [http, metrics] = await freePorts(2, '127.0.0.1')
  const ports = [`--http-port=${http}`, `--metrics-port=${metrics}`, '--allow-grpc=false', '--host=127.0.0.1']
  const args = [COMMAND, '--model-repository', PRINTERS, ...ports, ...flags]
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', stderr] })
  const status = once(child, 'exit').then(([code, signal]) => code ?? signal)
  t.teardown(() => (child.kill('SIGKILL'), status))
  await until(() => fetch(`http://127.0.0.1:${http}/v2`).catch(() => false), 'the server to start')
  const print = async (model, lines) => {
    const body = JSON.stringify({ inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [lines] }] })
    return (await fetch(`http://127.0.0.1:${http}/v2/models/${model}/infer`, { method: 'POST', body })).status
  }
  const dropped = async () => {
    const text = await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text()
    return Number(/^consort_log_dropped_lines_total (\d+)$/m.exec(text)[1])
  }
  return { child, print, dropped, stop: () => (child.kill('SIGTERM'), status) }
}

function read(input) {
  const entries = []
  const closed = once(
    createInterface(input).on('line', (line) => entries.push(JSON.parse(line))),
    'close',
  )
  const reported = () => entries.reduce((sum, { dropped = 0 }) => sum + dropped, 0)
  const printed = (model) => entries.filter((entry) => entry.model === model && /^line/.test(entry.msg)).length
  return { entries, closed, reported, printed }
}

function namedPipe(t) {
  const path = join(repository(t), 'log')
  execFileSync('mkfifo', [path])
  return path
}

t.test("a stalled reader loses only the flooding model's lines, and is told how many", async (t) => {
  const server = await start(t, 'pipe')
  t.equal(await server.print('printer', FLOOD), 200)
  t.equal(await server.print('other', 3), 200)
  const dropped = await server.dropped()
  t.ok(dropped > 0)
  const log = read(server.child.stderr)
  await until(() => log.reported() === dropped && log.printed('other') === 3)
  t.equal(log.printed('printer') + dropped, FLOOD)
  t.equal(await server.stop(), 0)
  await log.closed
  t.equal(log.entries.at(-1).msg, 'finalized')
})

t.test('a log that cannot be written neither ends the server nor keeps it from exiting', async (t) => {
  const full = existsSync('/dev/full') && openSync('/dev/full', 'w')
  t.teardown(() => full && closeSync(full))
  const cases = {
    'a stalled reader': () => start(t, 'pipe'),
    'a closed reader': () => start(t, 'pipe').then((server) => (server.child.stderr.destroy(), server)),
    'a named pipe with no reader': () => start(t, 'ignore', ['--log-file', namedPipe(t)]),
    ...(full && {
      'a full disk': () => start(t, full),
      'a full disk under --log-file': () => start(t, 'ignore', ['--log-file=/dev/full']),
    }),
  }
  for (const [name, open] of Object.entries(cases)) {
    const server = await open()
    t.equal(await server.print('printer', FLOOD), 200, name)
    await until(async () => (await server.dropped()) > 0)
    t.equal(await server.stop(), 0, name)
  }
})

t.test('a reader that comes back is told what was dropped', async (t) => {
  const path = namedPipe(t)
  const openReader = () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  const [first, writer] = [openReader(), openSync(path, 'w')]
  const server = await start(t, writer)
  for (const fd of [first, writer]) closeSync(fd)
  await server.print('printer', 5)
  await until(async () => (await server.dropped()) >= 5)
  const log = read(new Socket({ fd: openReader(), writable: false }))
  await until(async () => log.reported() === (await server.dropped()))
  t.equal(await server.stop(), 0)
  await log.closed
  t.equal(log.entries.at(-1).msg, 'finalized')
})

t.test('a slow reader gets the last lines before an exit', async (t) => {
  const path = namedPipe(t)
  const server = await start(t, 'ignore', ['--log-file', path])
  await server.print('printer', FLOOD)
  const source = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false })
  const log = read(source)
  source.on('data', () => (source.pause(), setTimeout(() => source.resume(), 100)))
  t.equal(await server.stop(), 0)
  await log.closed
  t.match(log.entries.slice(-4), [{ msg: /^line|^dropped/ }, { msg: /SIGTERM received/ }, {}, { msg: 'finalized' }])
})

t.test('models that flood their output', async (t) => {
  const models = {
    endless: script('while True: os.write(1, b"y\\n" * 4096)'),
    unbroken: script('sys.stdout.write("x" * 100_000 + "end\\n"); sys.stdout.flush()'),
    dying: script('os.write(2, b"noise\\n" * 30_000 + b"last words"); os._exit(3)'),
    printer,
  }
  const server = await startServer(t, repository(t, models), ['--python', PYTHON])
  const printed = (model) => server.log().flatMap((entry) => (entry.instance?.startsWith(model) ? entry.msg : []))

  await server.infer('unbroken', 1)
  await server.logged(/end$/)
  t.equal(printed('unbroken').join(''), `${'x'.repeat(100_000)}end`)
  t.equal(Math.max(...printed('unbroken').map(({ length }) => length)), 16_384, 'a long line comes in pieces')

  t.match(await server.infer('dying', 1), /exited with code 3/)
  await server.logged(/^last words$/)
  t.equal(printed('dying').filter((line) => line === 'noise').length, 30_000, 'a dead model loses no line')

  server.infer('endless', 1).catch(() => {})
  await until(() => server.lines.at(-1).includes('"y"'))
  for (let count = 0; count < 20; count++) t.equal(await server.infer('printer', 0), 0)
})

t.test('an error that nothing handles is the last line', async (t) => {
  const crash = `process.on('SIGUSR2', () => { throw new Error('planted ' + 'x'.repeat(1e6)) })`
  const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(crash)}` }
  const server = await startServer(t, PRINTERS, [], { env })
  server.child.kill('SIGUSR2')
  t.equal(await server.status, 1)
  t.match(server.log().at(-1), { level: 'error', err: { stack: /^Error: planted x+ \[\d+ characters left out\]/ } })
})
