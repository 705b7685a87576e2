// How cost grows with ten times the steps, models, connections and bytes, and where one coordinator thread ends.
import { setTimeout } from 'node:timers/promises'
import { CONNECTIONS, warmUp, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer, type Server } from '../servers.ts'
import { fixed, mebibytes, sampleCells, startTable, whole } from '../table.ts'
import { adders, manyModels, PYTHON_CHAIN, TINY, type Models } from '../workloads.ts'
import { WrkRequest, type Traffic } from '../wrk.ts'
import { benchOverload } from './overload.ts'

type Subject = Models & Traffic

/** What one run under load took. CPU time is for each request. */
interface Cost {
  readonly cells: string[]
  readonly mainUs: number
  readonly treeUs: number
  readonly bytes: number
}

const BUSY = CONNECTIONS[1]
const FLOATS_IN_A_MEGABYTE = 1e6 / 4

export async function benchScaling(schedule: Schedule): Promise<void> {
  const printRow = startTable(
    `Ten times the size, under wrk. "A unit" is what it adds to ${TINY.name} for each one more`,
    [
      ['size', -17],
      ['ready in s', 10],
      ['ready MiB', 9],
      ['per second', 10],
      ['p50 ms', 8],
      ['p99 ms', 8],
      ['CPU µs a request', 16],
      ['busy MiB', 8],
      ['a unit adds', -1],
    ],
  )

  /** Gives a cost for each number of connections. */
  function measure(subject: Subject, connectionCounts: readonly number[]) {
    return withServer(startConsort(repositoryOf(subject)), async (server) => {
      const ready = { ms: server.startMs, bytes: server.proportionalBytes() }
      const request = new WrkRequest(subject)
      await request.check(server.url)
      await warmUp((load) => request.run(server.url, load), connectionCounts[0]!, schedule)
      const costs: Cost[] = []
      for (const connections of connectionCounts) costs.push(await costOf(server, request, connections, schedule))
      await request.check(server.url)
      return costs.map((cost) => ({ ...cost, ready }))
    })
  }
  type Measured = Awaited<ReturnType<typeof measure>>[0]
  const print = (size: string, { ready, cells, treeUs, bytes }: Measured, unit = '') =>
    printRow(size, fixed(ready.ms / 1000, 2), mebibytes(ready.bytes), ...cells, whole(treeUs), mebibytes(bytes), unit)

  const connectionCounts = [100, 1000]
  const [base, ...crowds] = (await measure(TINY, [BUSY, ...connectionCounts])) as [Measured, ...Measured[]]
  const added = (measured: Measured, units: number) => ({
    cpu: `${fixed((measured.treeUs - base.treeUs) / units, 2)} µs`,
    busy: `${whole((measured.bytes - base.bytes) / 1024 / units)} KiB`,
    load: `${fixed((measured.ready.ms - base.ready.ms) / units, 1)} ms and ${whole((measured.ready.bytes - base.ready.bytes) / 1024 / units)} KiB to load`,
  })
  print(TINY.name, base)
  for (const [at, count] of connectionCounts.entries()) {
    print(`${whole(count)} connections`, crowds[at]!, added(crowds[at]!, count - BUSY).busy)
  }
  for (const steps of [10, 100]) {
    const [measured] = await measure(adders('long', steps), [BUSY])
    const { cpu, load } = added(measured!, steps - TINY.steps.length)
    print(`${steps} steps`, measured!, `${cpu}; ${load}`)
  }
  for (const models of [30, 300]) {
    const [measured] = await measure(manyModels(models), [BUSY])
    print(`${models} models`, measured!, added(measured!, models - TINY.steps.length).load)
  }
  for (const megabytes of [6.4, 64]) {
    const [measured] = await measure(adders('large', TINY.steps.length, megabytes * FLOATS_IN_A_MEGABYTE), [1])
    const { cpu, busy } = added(measured!, megabytes)
    print(`${megabytes} MB, alone`, measured!, `${cpu}; ${busy}`)
  }

  const [python] = await measure(PYTHON_CHAIN, [BUSY])
  const printLimit = startTable('The coordinator, with its share of the CPU time', [
    ['workload', -8],
    ['per second', 10],
    ['CPU µs a request', 16],
    ['of which main thread', 20],
    ['its limit, per second', 21],
  ])
  for (const [name, { cells, mainUs, treeUs }] of [[TINY.name, base] as const, [PYTHON_CHAIN.name, python!] as const]) {
    printLimit(name, cells[0]!, fixed(treeUs, 1), fixed(mainUs, 1), whole(1e6 / mainUs))
  }
  await benchOverload(schedule)
}

async function costOf(server: Server, request: WrkRequest, connections: number, { seconds }: Schedule): Promise<Cost> {
  const before = server.cpu()
  const [sample, bytes] = await Promise.all([
    request.run(server.url, { connections, seconds }),
    // While the connections are open.
    setTimeout(750 * seconds).then(() => server.proportionalBytes()),
  ])
  const after = server.cpu()
  const each = (figure: 'mainUs' | 'treeUs') => (after[figure] - before[figure]) / sample.requests
  return { cells: sampleCells(sample), mainUs: each('mainUs'), treeUs: each('treeUs'), bytes }
}
