import assert from 'node:assert/strict'
import { Chance, times } from './chance.ts'
import { Client } from './client.ts'
import { addIterative } from './iterative.ts'
import { addGpus } from './places.ts'
import { randomRepository } from './repository.ts'
import { World } from './world.ts'

/** Longer than any timer that a request can be waiting for, but the stall limit. */
const HANG_US = 5e6

/**
 * Runs one random server to its end, and tallies what happened. Throws, naming the seed, if a promise is broken. The
 * server of an odd seed has GPUs, and one in five may have iterative models.
 */
export function simulate(scheduler, seed, tally = {}) {
  try {
    const chance = new Chance(seed)
    const repository = randomRepository(chance)
    if (seed % 2 === 1) addGpus(repository, chance)
    if (seed % 5 === 3) addIterative(repository, chance)
    const world = new World(scheduler, repository, chance, tally)
    const clients = times(chance.between(5, world.repository.has.rows ? 20 : 50), (at) => new Client(world, at + 1))
    run(world, clients)
    for (const client of clients) client.check()
    checkIdle(world)
    for (const request of clients.flatMap(({ requests }) => requests)) count(request, world)
    return tally
  } catch (error) {
    throw new Error(`seed ${seed} (npm run simulate -- --seed ${seed} --requests 1): ${error.message}`, {
      cause: error,
    })
  }
}

function run(world, clients) {
  const { actors, chance, clock, backends, repository } = world
  if (repository.has.solitude) actors.spawn(inTurn(clients))
  else for (const client of clients) actors.spawn(client.run())
  let quietSinceUs = 0
  for (world.moment = 0; ; world.moment++) {
    if (actors.step()) {
      quietSinceUs = clock.nowUs()
      if (chance.oneIn(16)) clock.advance(chance.below(200))
      if (chance.oneIn(32)) checkMoving(world, clients)
      if (repository.has.deaths && chance.oneIn(500)) chance.pick(backends).die()
      if (repository.has.gpuDeaths && chance.oneIn(400)) world.gpus.kill(chance.below(repository.gpuBytes.length))
      if (repository.has.lostAccess && chance.oneIn(100)) chance.pick(backends).toggleAccess()
    } else if (world.sleepers === 0 && clients.every(({ isDone }) => isDone) && !hasScriptsWaiting(world)) {
      return
    } else {
      const nextUs = Math.min(...clock.timers.map(({ timeUs }) => timeUs))
      const open = () => clients.flatMap(({ requests }) => requests).filter(({ hasEnded }) => !hasEnded)
      if (nextUs > quietSinceUs + HANG_US)
        assert.fail(
          `these hang: ${open()
            .map(({ id, model }) => `${id} to ${model.name}`)
            .join(', ')}`,
        )
      clock.advance(Math.max(nextUs - clock.nowUs(), 0))
      if (world.gpus) for (const backend of backends) backend.checkAwake()
    }
  }
}

/** A script's call can outlive the last client's request, and wait out a batcher's delay. */
function hasScriptsWaiting({ budget, clock }) {
  return budget.openRequests > 0 && clock.timers.length > 0
}

function* inTurn(clients) {
  for (const client of clients) yield* client.run()
}

function checkMoving({ chance, backends, meters, repository }, clients) {
  for (const backend of backends) backend.checkAwake()
  const request = chance.pick(chance.pick(clients).requests)
  if (!request || request.isSettled || repository.has.tightBudget || repository.has.tightGpus) return
  meters.find(({ ensemble }) => ensemble === request.model)?.checkEager(request.id, request.wanted)
}

/** Promise 3, once sequences that were left open have idled out. */
function checkIdle({ clock, budget, arena, actors, gpus, backends }) {
  clock.advance(HANG_US)
  assert(!actors.step(), 'a model is still at work')
  const left = {
    bytes: budget.usedBytes,
    blocks: arena.countBlocks(),
    gpuBlocks: gpus?.liveBlocks,
    requests: budget.openRequests,
    timers: clock.timers.length,
    rescheduled: backends.reduce((sum, { rescheduled }) => sum + rescheduled.size, 0),
  }
  assert(!Object.values(left).some(Boolean), `an idle server holds ${JSON.stringify(left)}`)
}

function count({ items, failure, sequence, model }, world) {
  world.count('requests')
  world.count('responses', items.length)
  if (sequence) world.count('in sequences')
  if (model.decoupled) world.count('streams')
  if (!failure) return
  const cause =
    /cancelled|was lost|GPU died|died|gpu-memory-budget|queue size|budget|timeout|START|deadlock|model failed/.exec(
      failure.message,
    )
  world.count(cause?.[0] ?? failure.code)
}
