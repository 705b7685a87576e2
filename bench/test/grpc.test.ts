import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { checkOverGrpc } from '../grpc.ts'
import { underPerfAnalyzer } from '../perf-analyzer.ts'
import { cpuOf, proportionalBytes, residentBytes } from '../processes.ts'
import { repositoryOf, scratchFolder } from '../scratch.ts'
import { startConsort } from '../servers.ts'
import { pipeline, readStream, STREAM } from '../streams.ts'
import { TINY } from '../workloads.ts'

/** A stream whose producer sends these indexes, whatever it is asked for. */
function sending(name, indexes) {
  const write = (repository) => {
    pipeline(name, 0).write(repository)
    const file = join(repository, `${name}_producer/1/model.py`)
    writeFileSync(file, readFileSync(file, 'utf8').replace(/range\(.*\):/, `${indexes}:`))
  }
  return { name, write }
}

/** Stands in for perf_analyzer. `$8` is the file for its report. */
function program(script) {
  const command = join(scratchFolder(), 'perf_analyzer')
  writeFileSync(command, `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  return { command }
}

const server = await startConsort(
  repositoryOf(TINY, STREAM, sending('three', '[0, 1, 2]'), sending('swapped', '[0, 2, 1]')),
)
const { grpcAddress } = server
t.teardown(() => server.stop())

t.test('a stream passes only with every item, in order', async (t) => {
  const seen = []
  await readStream(grpcAddress, STREAM.name, 3, (received) => seen.push(received))
  t.strictSame(seen, [1, 2, 3])
  await t.rejects(readStream(grpcAddress, 'three', 4), /gave 3 items, not 4/)
  await t.rejects(readStream(grpcAddress, 'three', 2), /gave 3 items, not 2/)
  await t.rejects(readStream(grpcAddress, 'swapped', 3), /item 2 has 3 at 0, not 2/)
  await t.rejects(readStream(grpcAddress, 'absent', 3), /absent failed after 0 items: .*absent/)
})

t.test('a call that fails gives its status', async (t) => {
  await t.rejects(checkOverGrpc(grpcAddress, { ...TINY, name: 'absent' }), /status 5: .*absent/)
})

t.test("perf_analyzer's report is read by its headings, and only from a run that succeeded", async (t) => {
  const run = (script, workload = TINY) =>
    underPerfAnalyzer(program(script), grpcAddress, workload)({ connections: 32, seconds: 1 })
  const report = (row) =>
    `printf 'Concurrency,Inferences/Second,p50 latency,p90 latency,p99 latency\\n${row}\\n' > "$8"`
  const good = report('32,812.5,250,900,4000')
  t.strictSame(await run(good), { perSecond: 812.5, p50Ms: 0.25, p99Ms: 4 })
  await t.rejects(run(`${good}; echo refused >&2; exit 99`), /tiny failed under load: [^]*refused/)
  await t.rejects(run(`${good}; echo 'Thread [0] had error: late' >&2`), /tiny failed under load: .*late/)
  await t.rejects(run(report('')), /reported no Inferences\/Second/)
  await t.rejects(run(good, { ...TINY, expected: { Y: TINY.inputs.X } }), /wrong answer: Y has 3 at 0, not 0/)
})

t.test("a tree's memory takes in its grandchildren", async (t) => {
  const bytes = 2 ** 26
  const hold = `globalThis.held = Buffer.alloc(${bytes}, 1); console.log(); process.stdin.resume()`
  const shell = spawn('sh', ['-c', '("$0" -e "$1"; true); true', process.execPath, hold])
  t.teardown(() => shell.stdin.end())
  await once(shell.stdout, 'data')
  const { own, tree } = residentBytes(shell.pid)
  t.ok(own > 0 && own < bytes && tree > bytes, `${own} of ${tree}`)
  if (process.platform !== 'linux') return
  t.ok(proportionalBytes(shell.pid) > bytes)
  const { mainUs, treeUs } = cpuOf(shell.pid)
  t.ok(mainUs > 0 && treeUs > 2 * mainUs, `${mainUs} of ${treeUs}`)
})
