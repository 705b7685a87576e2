// Rounds of traffic and faults against the real command, with a reading of the settled server after each.
import { EventEmitter } from 'node:events'
import { appendFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { IDLE_TIMEOUT_MS } from '../../packages/runtime/dist/codec/pool.js'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer, type Server } from '../servers.ts'
import { Dice } from './dice.ts'
import { killsOf, reload, reloadsIn, SCRIPT_DEATHS, STALLED_LOG } from './faults.ts'
import { grownCounts, grownMemory, type Reading } from './growth.ts'
import { writeRepository } from './pipelines.ts'
import { Referee } from './referee.ts'
import { comeToRest, CPU_WORKERS, takeReading } from './settle.ts'
import { isOnnx, STEP_NAMES } from './steps.ts'
import { HUGE_REQUESTS, OVERLOAD, REQUESTS, VANISHINGS, type Act } from './traffic.ts'
import { Wires } from './wires.ts'

export interface SoakOptions {
  readonly seconds: number
  readonly rounds: number
  readonly seed: number
  /** The most requests a second. A stream or a sequence counts as one. */
  readonly rate: number
  /** A file that the server's log is added to. */
  readonly log?: string
  onReading?(reading: Reading, referee: Referee): void
}

/** Each of its players does `burst` acts of one kind at once, and then pauses for about `pauseMs`. */
interface Lane {
  readonly acts: readonly Act[]
  readonly players: number
  readonly burst: number
  readonly pauseMs: number
  readonly lastRound?: number
}

/** In a shorter run the first reading comes before the compiler and the allocators have warmed up. */
export const FEWEST_SECONDS_FOR_MEMORY = 120
const LIMIT_MS = 30_000
const CLIENTS = 12
/** Requests that arrive together can be batched. */
const BURST = 4
const FLAGS = ['--model-control-mode=explicit', '--load-model=*', `--cpu-workers=${CPU_WORKERS}`]
const NODE_FLAGS = ['--expose-gc', `--import=${new URL('probe.js', import.meta.url)}`]

/** The referee that it gives has what went wrong. It stops after a round with a problem. */
export async function soak({ seconds, rounds, seed, rate, log, onReading }: SoakOptions): Promise<Referee> {
  const repository = repositoryOf({ name: 'soak', write: writeRepository })
  const lanes: Lane[] = [
    { acts: REQUESTS, players: CLIENTS, burst: BURST, pauseMs: (1000 * CLIENTS * BURST) / rate },
    { acts: HUGE_REQUESTS, players: 1, burst: 2, pauseMs: 1000 },
    { acts: [OVERLOAD], players: 1, burst: 1, pauseMs: 2000 },
    { acts: [STALLED_LOG], players: 1, burst: 1, pauseMs: 2000 },
    { acts: VANISHINGS, players: 2, burst: 2, pauseMs: 100 },
    { acts: SCRIPT_DEATHS, players: 1, burst: 1, pauseMs: 500 },
    // The shared host lives through the later rounds, so that a leak there adds up.
    { acts: killsOf('onnx'), players: 1, burst: 1, pauseMs: 1000, lastRound: rounds / 2 },
    { acts: reloadsIn(repository), players: 1, burst: 1, pauseMs: 500 },
  ]
  const required = lanes.flatMap(({ acts }) => acts.map(({ name }) => name))
  const referee = new Referee(required, LIMIT_MS)
  const probe = new EventEmitter()
  const onLine = (line: string): void => {
    if (line.includes('soakHeapBytes')) probe.emit('line', line)
    if (log) appendFileSync(log, `${line}\n`)
  }
  const seeds = new Dice(seed)
  const players = lanes.flatMap((lane) => {
    const dice = new Dice(seeds.between(0, 2 ** 31))
    const deck = dice.deal(lane.acts)
    return Array.from({ length: lane.players }, () => ({ ...lane, dice, deck }))
  })

  /** A round goes on past its time until everything has happened once, so the first reading has seen it all. */
  const playRound = async (server: Server, round: number): Promise<void> => {
    const wires = new Wires(server)
    const endMs = performance.now() + (1000 * seconds) / rounds
    const isOver = () =>
      referee.problems.length > 0 || performance.now() > endMs + (referee.missing.length > 0 ? LIMIT_MS : 0)
    await Promise.all(
      players.map(async ({ deck, dice, burst, pauseMs, lastRound = rounds }) => {
        while (round <= lastRound && !isOver()) {
          const { name, run } = deck.next().value
          const act = async (signal: AbortSignal) =>
            (await run({ server, wires, referee, dice }, signal)) && referee.count(name)
          await Promise.all(Array.from({ length: burst }, () => referee.watch(name, act)))
          await setTimeout(dice.between(0, 2 * pauseMs))
        }
      }),
    )
    // A model that was moved to a host of its own returns when it is loaded anew, so every reading is of the same hosts.
    const scene = { server, wires, referee, dice: seeds }
    for (const step of STEP_NAMES.filter(isOnnx)) await referee.watch(step, () => reload(repository, step, scene))
    await wires.close()
  }

  await withServer(startConsort(repository, FLAGS, { nodeFlags: NODE_FLAGS, onLine }), async (server) => {
    const readings: Reading[] = []
    for (let round = 1; round <= rounds && referee.problems.length === 0; round++) {
      await playRound(server, round)
      if (referee.problems.length === 0) for (const name of referee.missing) referee.fail(`never happened: ${name}`)
      await comeToRest(server, LIMIT_MS)
      // The codec threads keep their heaps until they end.
      if (seconds >= FEWEST_SECONDS_FOR_MEMORY) await setTimeout(IDLE_TIMEOUT_MS + 2000)
      const reading = await takeReading(server, probe, LIMIT_MS, readings[0])
      onReading?.(reading, referee)
      readings.push(reading)
      const judgesMemory = round === rounds && seconds >= FEWEST_SECONDS_FOR_MEMORY
      for (const growth of grownCounts(readings[0]!, reading)) referee.fail(growth)
      for (const growth of judgesMemory ? grownMemory(readings) : []) referee.fail(growth)
    }
  }).catch((error: Error) => referee.fail(error.message))
  return referee
}
