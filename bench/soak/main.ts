import { Command } from 'commander'
import { randomInt } from 'node:crypto'
import { positiveInteger } from '../flags.ts'
import { mebibytes, startTable, whole } from '../table.ts'
import { childrenBytes } from './growth.ts'
import { FEWEST_SECONDS_FOR_MEMORY, soak } from './soak.ts'
import { REQUESTS } from './traffic.ts'

const ROUNDS = 5

const options = new Command('soak')
  .description('Check every answer to mixed traffic, while workers die, models reload and clients vanish.')
  .option('--seconds <n>', `of traffic; memory is judged from ${FEWEST_SECONDS_FOR_MEMORY}`, positiveInteger, 600)
  .option('--seed <n>', 'of the requests and faults, not of their timing', positiveInteger, randomInt(1, 2 ** 31))
  .option('--rate <n>', 'the most requests a second', positiveInteger, 500)
  .option('--log <file>', "where to add the server's log")
  .parse()
  .opts<{ seconds: number; seed: number; rate: number; log?: string }>()

// Exit handlers stop the server and remove its repository.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

const headings = ['answered', 'excused', 'heap MiB', 'RSS MiB', 'children MiB', 'threads', 'descriptors', 'processes']
const printRow = startTable(
  `A soak of ${options.seconds} s with seed ${options.seed}`,
  headings.map((heading) => [heading, heading.length]),
)
const { tally, problems } = await soak({
  ...options,
  rounds: ROUNDS,
  onReading(reading, { tally, explainedErrors }) {
    const { heapBytes, residentBytes, threads, descriptors, processes } = reading
    const answered = REQUESTS.reduce((sum, { name }) => sum + tally.get(name)!, 0)
    const sizes = [heapBytes, residentBytes, childrenBytes(reading)].map(mebibytes)
    printRow(whole(answered), whole(explainedErrors), ...sizes, ...[threads, descriptors, processes].map(whole))
  },
})

const printFault = startTable('Faults', [
  ['what', -48],
  ['times', 7],
])
for (const [name, count] of tally)
  if (!REQUESTS.some((request) => request.name === name)) printFault(name, whole(count))
console.log(problems.length === 0 ? '\nPassed.' : `\nFailed:\n${problems.join('\n')}`)
process.exitCode = problems.length === 0 ? 0 : 1
