// What the soak does to the server's workers and models. Each act ends once the model serves again.
import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import type { WorkerStatus } from '../../packages/protocol/dist/index.js'
import { writeModel } from '../../scripts/generate.ts'
import { descendantsOf } from '../processes.ts'
import { amountOf, STEP_NAMES, stepOf, type StepName } from './steps.ts'
import type { Act, Scene } from './traffic.ts'
import { ask } from './wires.ts'

const POLL_MS = 50
/** A request may still be running on the version before the last, whose worker may have to be replaced. */
const KEPT_VERSIONS = 4

/** Picks among the steps of one backend that may suffer `fault`. */
function victim({ dice }: Scene, fault: 'death' | 'reload', backend: string): StepName {
  return dice.pick(STEP_NAMES.filter((name) => name.startsWith(backend) && stepOf(name).faults?.includes(fault)))
}

export const DEATHS: readonly Act[] = [
  { name: 'a Python process is killed', run: (scene, signal) => killPython(1, scene, signal) },
  { name: 'a Python process and the next are killed', run: (scene, signal) => killPython(2, scene, signal) },
  { name: 'a JavaScript worker exits', run: (scene, signal) => endThread('exit', scene, signal) },
  { name: 'a JavaScript worker throws', run: (scene, signal) => endThread('throw', scene, signal) },
]

export function reloadsIn(repository: string): Act[] {
  return ['onnx', 'javascript', 'python'].map((backend) => ({
    name: `a model is reloaded (${backend})`,
    run: (scene) => reload(repository, victim(scene, 'reload', backend), scene),
  }))
}

/** The second kill, if there is one, is for the replacement as it starts. */
async function killPython(kills: 1 | 2, scene: Scene, signal: AbortSignal): Promise<boolean> {
  const step = victim(scene, 'death', 'python')
  const fault = scene.referee.begin('death', step, performance.now())
  const killed = killOne(await workersOf(scene, step), scene)
  while (killed.length === 1 && kills === 2) {
    const workers = await workersOf(scene, step)
    const starting = workers.filter(({ state }) => state === 'starting')
    killed.push(...killOne(starting, scene))
    if (allServe(workers, killed)) break
    await setTimeout(POLL_MS, undefined, { signal })
  }
  await comeBack(scene, step, signal, killed)
  fault.untilMs = performance.now()
  return killed.length === kills
}

/** Gives its id, unless none of them is a live child of the server. */
function killOne(workers: readonly WorkerStatus[], { server, dice }: Scene): number[] {
  const children = descendantsOf(server.pid)
  const ids = workers.map(({ id }) => id).filter((id) => children.includes(id))
  if (ids.length === 0) return []
  const id = dice.pick(ids)
  try {
    process.kill(id, 'SIGKILL')
    return [id]
  } catch {
    // It belonged to a version that has just been unloaded.
    return []
  }
}

async function endThread(end: string, scene: Scene, signal: AbortSignal): Promise<boolean> {
  const step = victim(scene, 'death', 'javascript')
  const fault = scene.referee.begin('death', step, performance.now())
  const X = { shape: [1, 1], data: Int32Array.of(0) }
  const answers = scene.wires.http.inferStream(step, { X }, { parameters: { end }, signal })
  const outcome = await answers.next().then(() => 'an answer', String)
  if (!outcome.includes('died')) throw new Error(`the request that ends ${step} got ${outcome}`)
  await comeBack(scene, step, signal)
  fault.untilMs = performance.now()
  return true
}

/** By turns, a version is added and the highest is edited. One whose worker may die is never edited: it would be read again. */
async function reload(repository: string, step: StepName, { server, referee }: Scene): Promise<boolean> {
  const fault = referee.begin('reload', step, performance.now())
  const edits = referee.faults('reload', step).length
  const version = 1 + (stepOf(step).faults!.includes('death') ? edits : Math.floor(edits / 2))
  const [path, content] = Object.entries(stepOf(step).files(amountOf(step, edits)))[0]!
  // Renamed into place, since a chain that is being merged may read it at any moment.
  const folder = writeModel(repository, step, undefined, { '.next': content, [`${version}/`]: '' })
  renameSync(join(folder, '.next'), join(folder, path.replace('1', String(version))))
  rmSync(join(folder, String(version - KEPT_VERSIONS)), { recursive: true, force: true })
  while (fault.untilMs === Infinity) {
    const fromMs = performance.now()
    try {
      await ask(server, `repository/models/${step}/load`, {})
      fault.untilMs = performance.now()
    } catch (error) {
      const wasKilled = String(error).includes('SIGKILL') && referee.faults('death', step, fromMs).length > 0
      if (!wasKilled) throw error
    }
  }
  return true
}

async function comeBack(scene: Scene, step: StepName, signal: AbortSignal, killed: number[] = []): Promise<void> {
  const isBack = async () => allServe(await workersOf(scene, step), killed) && scene.wires.http.isModelReady(step)
  while (!(await isBack())) await setTimeout(POLL_MS, undefined, { signal })
}

function allServe(workers: readonly WorkerStatus[], killed: readonly number[]): boolean {
  return workers.every(({ id, state }) => !killed.includes(id) && (state === 'idle' || state === 'busy'))
}

async function workersOf({ server }: Scene, step: StepName): Promise<WorkerStatus[]> {
  const { workers } = await ask<{ workers: WorkerStatus[] }>(server, 'consort/workers')
  return workers.filter(({ models }) => models.some((label) => label.startsWith(`${step}:`)))
}
