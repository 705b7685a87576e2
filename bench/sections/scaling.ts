// How cost grows with ten times the steps, models, connections and bytes, and where one coordinator thread ends.
import { costsOf, type Cost } from '../cost.ts'
import { CONNECTIONS, type Schedule } from '../measure.ts'
import { fixed, mebibytes, SAMPLE_COLUMNS, sampleCells, startTable, whole } from '../table.ts'
import { adders, manyModels, PYTHON_CHAIN, TINY } from '../workloads.ts'
import { benchOverload } from './overload.ts'

const BUSY = CONNECTIONS[1]
const CROWDS = [100, 1000]
const FLOATS_IN_A_MEGABYTE = 1e6 / 4

export async function benchScaling(schedule: Schedule): Promise<void> {
  const [tiny, ...crowds] = await costsOf(TINY, [BUSY, ...CROWDS], schedule)
  await printGrowth(tiny!, crowds, schedule)
  const [python] = await costsOf(PYTHON_CHAIN, [BUSY], schedule)
  printLimits({ [TINY.name]: tiny!, [PYTHON_CHAIN.name]: python! })
  await benchOverload(schedule)
}

async function printGrowth(base: Cost, crowds: readonly Cost[], schedule: Schedule): Promise<void> {
  const printRow = startTable(`Ten times the size, in one run each, and what a unit costs beyond ${TINY.name}`, [
    ['size', -17],
    ['ready in s', 10],
    ['ready MiB', 9],
    ...SAMPLE_COLUMNS,
    ['CPU µs each', 11],
    ['busy MiB', 8],
    ['a connection, step, model or MB', -1],
  ])
  const print = (size: string, cost: Cost, unit = '') => {
    const ready = [fixed(cost.startMs / 1000, 2), mebibytes(cost.readyBytes)]
    printRow(size, ...ready, ...sampleCells(cost), whole(cost.treeUs), mebibytes(cost.busyBytes), unit)
  }
  const perUnit = (cost: Cost, units: number) => {
    const each = (figure: keyof Cost) => (cost[figure] - base[figure]) / units
    return {
      cpu: `${fixed(each('treeUs'), 1)} µs`,
      memory: `${whole(each('busyBytes') / 1024)} KiB`,
      loading: `loads in ${fixed(each('startMs'), 1)} ms and ${whole(each('readyBytes') / 1024)} KiB`,
    }
  }

  print(TINY.name, base)
  for (const [at, cost] of crowds.entries()) {
    print(`${whole(CROWDS[at]!)} connections`, cost, perUnit(cost, CROWDS[at]! - BUSY).memory)
  }
  for (const steps of [10, 100]) {
    const [cost] = await costsOf(adders('long', steps), [BUSY], schedule)
    const { cpu, loading } = perUnit(cost!, steps - TINY.steps.length)
    print(`${steps} steps`, cost!, `${cpu}; ${loading}`)
  }
  for (const models of [30, 300]) {
    const [cost] = await costsOf(manyModels(models), [BUSY], schedule)
    print(`${models} models`, cost!, perUnit(cost!, models - TINY.steps.length).loading)
  }
  for (const megabytes of [6.4, 64]) {
    const large = adders('large', TINY.steps.length, megabytes * FLOATS_IN_A_MEGABYTE)
    const [cost] = await costsOf(large, [1], schedule, 'runToTheEnd')
    const { cpu, memory } = perUnit(cost!, megabytes)
    print(`${megabytes} MB, alone`, cost!, `${cpu}; ${memory}`)
  }
}

function printLimits(costs: Readonly<Record<string, Cost>>): void {
  const printRow = startTable('The coordinator: the rate at which the main thread would take a whole core', [
    ['workload', -8],
    ['per second', 10],
    ['CPU µs each', 11],
    ['on the main thread', 18],
    ['limit, per second', 17],
  ])
  for (const [name, { perSecond, treeUs, mainUs }] of Object.entries(costs)) {
    printRow(name, whole(perSecond), fixed(treeUs, 1), fixed(mainUs, 1), whole(1e6 / mainUs))
  }
}
