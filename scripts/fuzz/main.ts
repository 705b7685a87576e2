// npm run fuzz -- TARGET... --seconds N. The corpus and the finds stay in .cache/fuzz, and the next run starts from them.
import { createHash, randomInt } from 'node:crypto'
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { register } from 'node:module'
import { inspect, parseArgs } from 'node:util'
import { createContext, runInContext } from 'node:vm'
import './coverage.ts'
import { fuzzHost } from './host.ts'
import type { Target } from './target.ts'

const TURN_MS = 200
const HANG_MS = 60_000

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: 'string', default: '60' }, seed: { type: 'string', default: `${randomInt(2 ** 31)}` } },
})
const [seconds, seed] = [Number(values.seconds), Number(values.seed)]

// Nothing of the packages may be imported before this.
register('./instrument.ts', import.meta.url)
const { Fuzzer } = await import('./fuzzer.ts')
const { TARGETS } = await import('./targets/index.ts')

const names = [...Object.keys(TARGETS), 'python-host']
if (!(seconds >= 0) || !Number.isInteger(seed) || !positionals.every((name) => names.includes(name))) {
  console.error(`Usage: npm run fuzz -- [TARGET...] [--seconds N] [--seed N]\nTargets: ${names.join(', ')}`)
  process.exit(2)
}
for (const name of positionals.length > 0 ? positionals : names) {
  const [corpus, finds] = [`.cache/fuzz/${name}/corpus`, `.cache/fuzz/${name}/finds`]
  for (const folder of [corpus, finds]) mkdirSync(folder, { recursive: true })
  const target = TARGETS[name]
  const isClean = target ? await fuzz(name, target, corpus, finds) : fuzzHost(corpus, finds, seconds, seed)
  if (!isClean) process.exitCode = 1
}

async function fuzz(name: string, target: Target, corpus: string, finds: string): Promise<boolean> {
  const fuzzer = new Fuzzer(target, seed)
  const start = process.cpuUsage()
  const end = Date.now() + 1000 * seconds
  const saved = [finds, corpus].flatMap((folder) =>
    readdirSync(folder).map((file) => readFileSync(`${folder}/${file}`)),
  )
  const waiting = [...saved, ...target.seeds]
  const turn = (): Promise<void> | void => {
    for (const pause = Date.now() + TURN_MS; Date.now() < pause;) {
      const running = waiting.length > 0 ? fuzzer.try(waiting.pop()!) : fuzzer.step()
      if (running) return running
    }
  }
  const context = createContext({ turn })
  // What is thrown on a later turn of the event loop would end the server.
  process.on('uncaughtException', fuzzer.record)
  try {
    // Only `vm` can interrupt a loop that never ends.
    while (waiting.length > 0 || Date.now() < end) await runInContext('turn()', context, { timeout: HANG_MS })
  } catch (error) {
    fuzzer.finds.set('hang', { input: fuzzer.current, error })
  }
  process.off('uncaughtException', fuzzer.record)

  for (const input of fuzzer.corpus) save(corpus, input)
  for (const { input, error } of fuzzer.finds.values()) {
    console.log(`${save(finds, input)}\n${inspect(error, { depth: 0 }).slice(0, 1500)}\n`)
  }
  const { user, system } = process.cpuUsage(start)
  console.log(
    `${name}: ${fuzzer.executions} executions in ${((user + system) / 1e6).toFixed()} s of CPU, ` +
      `${fuzzer.accepted} accepted, ${fuzzer.coverage.places} places reached, ${fuzzer.finds.size} finds (seed ${seed})`,
  )
  return fuzzer.finds.size === 0
}

function save(folder: string, input: Buffer): string {
  const path = `${folder}/${createHash('sha256').update(input).digest('hex').slice(0, 12)}`
  writeFileSync(path, input)
  return path
}
