// Memory during one long stream from a fast producer into a slow consumer, with default flags and no limit set.
import { memoryReport, requireIdle } from '../budget.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { readStream, SLOW_CONSUMER_US, SLOW_STREAM } from '../streams.ts'
import { mebibytes, startTable, whole } from '../table.ts'

const READINGS = 10

export function benchBackpressure(items: number): Promise<void> {
  const title = `Memory over a stream of ${whole(items)} items into a consumer that works ${SLOW_CONSUMER_US} µs on each`
  const printRow = startTable(title, [
    ['items', 10],
    ['seconds', 7],
    ['resident MiB', 12],
    ['with Python MiB', 15],
    ['budget bytes in use', 19],
  ])
  return withServer(startConsort(repositoryOf(SLOW_STREAM)), async (server) => {
    const startMs = performance.now()
    async function printReading(received: number): Promise<void> {
      const seconds = ((performance.now() - startMs) / 1000).toFixed(1)
      const { own, tree } = server.residentBytes()
      const { used_bytes } = await memoryReport(server.url)
      printRow(whole(received), seconds, mebibytes(own), mebibytes(tree), whole(used_bytes))
    }
    await printReading(0)

    // The client reads on during a reading, or else it would be the slow one.
    let readings = Promise.resolve()
    const interval = Math.ceil(items / READINGS)
    await readStream(server.grpcAddress, SLOW_STREAM.name, items, (received) => {
      if (received % interval !== 0 && received !== items) return
      readings = readings.then(() => printReading(received))
      // Its failure is raised below, unless the stream has one of its own.
      readings.catch(() => {})
    })
    await readings
    await requireIdle(server.url)
  })
}
