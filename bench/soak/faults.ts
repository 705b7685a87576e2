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
  { name: 'a Python process is killed', run: killPython },
  { name: 'a JavaScript worker exits', run: (scene, signal) => endThread('exit', scene, signal) },
  { name: 'a JavaScript worker throws', run: (scene, signal) => endThread('throw', scene, signal) },
]

export function reloadsIn(repository: string): Act[] {
  return ['onnx', 'javascript', 'python'].map((backend) => ({
    name: `a model is reloaded (${backend})`,
    run: (scene) => reload(repository, victim(scene, 'reload', backend), scene),
  }))
}

async function killPython(scene: Scene, signal: AbortSignal): Promise<boolean> {
  const step = victim(scene, 'death', 'python')
  const workers = await workersOf(scene, step)
  const children = descendantsOf(scene.server.pid)
  const ids = workers.map(({ id }) => id).filter((id) => children.includes(id))
  if (ids.length === 0) return false
  const id = scene.dice.pick(ids)
  const fault = scene.referee.begin('death', step, performance.now())
  try {
    process.kill(id, 'SIGKILL')
  } catch {
    // It belonged to a version that has just been unloaded.
    fault.untilMs = fault.fromMs
    return false
  }
  await comeBack(scene, step, signal, id)
  fault.untilMs = performance.now()
  return true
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

/** By turns, a version is added and the highest is edited. */
async function reload(repository: string, step: StepName, { server, referee }: Scene): Promise<boolean> {
  const fault = referee.begin('reload', step, performance.now())
  const edits = referee.faults('reload', step).length
  const version = 1 + Math.floor(edits / 2)
  const [path, content] = Object.entries(stepOf(step).files(amountOf(step, edits)))[0]!
  // Renamed into place, since a worker that is being replaced may read it at any moment.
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

async function comeBack(scene: Scene, step: StepName, signal: AbortSignal, deadId?: number): Promise<void> {
  const serves = ({ id, state }: WorkerStatus) => id !== deadId && (state === 'idle' || state === 'busy')
  const isBack = async () => (await workersOf(scene, step)).every(serves) && scene.wires.http.isModelReady(step)
  while (!(await isBack())) await setTimeout(POLL_MS, undefined, { signal })
}

async function workersOf({ server }: Scene, step: StepName): Promise<WorkerStatus[]> {
  const { workers } = await ask<{ workers: WorkerStatus[] }>(server, 'consort/workers')
  return workers.filter(({ models }) => models.some((label) => label.startsWith(`${step}:`)))
}
