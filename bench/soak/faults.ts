// What the soak does to the server's workers and models. Each act ends once the model serves again.
import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import type { WorkerStatus } from '../../packages/protocol/dist/index.js'
import { writeModel } from '../../scripts/generate.ts'
import { descendantsOf } from '../processes.ts'
import { amountOf, isOnnx, STEP_NAMES, stepOf, type StepName } from './steps.ts'
import type { Act, Scene } from './traffic.ts'
import { ask, workersOf } from './wires.ts'

const POLL_MS = 50
/** A request may still be running on the version before the last, whose worker may have to be replaced. */
const KEPT_VERSIONS = 4
/** About as long as a process takes to start, and to run again what its predecessor was running. */
const SECOND_KILL_MS = 400

/** Picks among the steps of one backend that may suffer `fault`. Every ONNX step suffers the death of its host. */
function victim({ dice }: Scene, fault: 'death' | 'reload', backend: string): StepName {
  const maySuffer = (name: StepName) => stepOf(name).faults?.includes(fault) || (fault === 'death' && isOnnx(name))
  return dice.pick(STEP_NAMES.filter((name) => name.startsWith(backend) && maySuffer(name)))
}

export function killsOf(backend: string): Act[] {
  return [1, 2].map((kills) => ({
    name: `a process ${kills === 1 ? 'is' : 'and the next are'} killed (${backend})`,
    run: (scene, signal) => kill(victim(scene, 'death', backend), kills, scene, signal),
  }))
}

export const SCRIPT_DEATHS: readonly Act[] = [
  ...['javascript', 'python'].flatMap(killsOf),
  { name: 'a JavaScript model exits', run: (scene, signal) => endHost('exit', scene, signal) },
  { name: 'a JavaScript model throws', run: (scene, signal) => endHost('throw', scene, signal) },
]

export const STALLED_LOG: Act = {
  name: "the log's reader stalls",
  run: ({ server, dice }) => server.stallLog(setTimeout(dice.between(500, 3000))).then(() => true),
}

export function reloadsIn(repository: string): Act[] {
  return ['onnx', 'javascript', 'python'].map((backend) => ({
    name: `a model is reloaded (${backend})`,
    run: (scene) => reload(repository, victim(scene, 'reload', backend), scene),
  }))
}

/** The second kill, if there is one, is for the replacement. Each is of a live child of the server, by its id. */
async function kill(step: StepName, kills: number, scene: Scene, signal: AbortSignal): Promise<boolean> {
  const { server, referee, dice } = scene
  const faults = []
  const killed: number[] = []
  for (let spared: number[] = []; killed.length < kills;) {
    const workers = await workersOf(server, step)
    const ids = workers.map(({ id }) => id).filter((id) => !spared.includes(id))
    if (killed.length > 0 || ids.length === 0) await setTimeout(dice.between(0, SECOND_KILL_MS), undefined, { signal })
    const id = dice.pick(descendantsOf(server.pid).filter((id) => ids.includes(id)))
    if (id === undefined && allServe(workers, killed)) break
    if (id === undefined) continue
    faults.push(referee.begin('death', step, performance.now()))
    try {
      process.kill(id, 'SIGKILL')
    } catch {
      // It belonged to a version that has just been unloaded.
    }
    killed.push(id)
    spared = workers.map(({ id }) => id)
  }
  await comeBack(scene, isOnnx(step) ? STEP_NAMES.filter(isOnnx) : [step], signal, killed)
  for (const fault of faults) fault.untilMs = performance.now()
  return killed.length === kills
}

async function endHost(end: string, scene: Scene, signal: AbortSignal): Promise<boolean> {
  const step = victim(scene, 'death', 'javascript')
  const fault = scene.referee.begin('death', step, performance.now())
  const X = { shape: [1, 1], data: Int32Array.of(0) }
  const answers = scene.wires.http.inferStream(step, { X }, { parameters: { end }, signal })
  const outcome = await answers.next().then(() => 'an answer', String)
  if (!outcome.includes('died')) throw new Error(`the request that ends ${step} got ${outcome}`)
  await comeBack(scene, [step], signal)
  fault.untilMs = performance.now()
  return true
}

/** By turns, a version is added and the highest is edited. A script that may die is not edited: its replacement would refuse. */
export async function reload(repository: string, step: StepName, { server, referee }: Scene): Promise<boolean> {
  const fault = referee.begin('reload', step, performance.now())
  const edits = referee.faults('reload', step).length
  const version = 1 + (stepOf(step).faults?.includes('death') ? edits : Math.floor(edits / 2))
  const [path, content] = Object.entries(stepOf(step).files(amountOf(step, edits)))[0]!
  // Renamed into place, since a new host may read it at any moment.
  const folder = writeModel(repository, step, undefined, { '.next': content, [`${version}/`]: '' })
  renameSync(join(folder, '.next'), join(folder, path.replace('1', String(version))))
  rmSync(join(folder, String(version - KEPT_VERSIONS)), { recursive: true, force: true })
  while (fault.untilMs === Infinity) {
    const fromMs = performance.now()
    try {
      await ask(server, `repository/models/${step}/load`, {})
      fault.untilMs = performance.now()
    } catch (error) {
      // A load that dies with the shared host is tried once more in a host of its own.
      const wasKilled = referee.faults('death', step, fromMs).length > (isOnnx(step) ? 1 : 0)
      if (!wasKilled || !String(error).includes('its process ended')) throw error
    }
  }
  return true
}

async function comeBack(scene: Scene, steps: StepName[], signal: AbortSignal, killed: number[] = []): Promise<void> {
  for (const step of steps) {
    const isBack = async () =>
      allServe(await workersOf(scene.server, step), killed) && scene.wires.http.isModelReady(step)
    while (!(await isBack())) await setTimeout(POLL_MS, undefined, { signal })
  }
}

function allServe(workers: readonly WorkerStatus[], killed: readonly number[]): boolean {
  return workers.every(({ id, state }) => !killed.includes(id) && (state === 'idle' || state === 'busy'))
}
