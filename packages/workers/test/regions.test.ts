// The policy for the process that opens clients' memory, with fake processes and a clock that the test fires.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Arena, arenaMemory } from '@consort/tensor'
import { GpuRegions } from '@consort/workers'
import t from 'tap'

/** A copy from the region whose handle is `hangs` never ends by itself. */
function fakeGpu() {
  const timers = new Set()
  const clock = { nowUs: () => 0, at: (_, fire) => (timers.add(fire), { cancel: () => timers.delete(fire) }) }
  const processes = []
  const launch = (_, onExit) => {
    const handles = new Map()
    let end
    const ended = new Promise((resolve) => (end = resolve))
    const request = async (name, { memory, handle, copies }) => {
      if (name === 'openMemory') handles.set(memory, handle)
      if (name === 'copy' && handles.get(copies[0][2]) === 'hangs') throw await ended
      return { byteLength: 4 }
    }
    const kill = async (cause) => {
      process.hasEnded = true
      onExit(cause)
      end(new Error(cause))
    }
    const process = { hasEnded: false, kill, stop: kill, addWorker: () => ({ opened: Promise.resolve(), request }) }
    processes.push(process)
    return process
  }
  const regions = new GpuRegions([0], { clock, launch, log: { warn() {} }, module: '' }, undefined)
  const timeOut = async () => {
    await nextTurn()
    for (const fire of [...timers]) fire()
  }
  return { processes, timeOut, open: (handle) => regions.open(handle, { gpu: 0, handle, byteSize: 4 }) }
}

t.test('a copy that hangs ends, and its region restarts the process only so often', async (t) => {
  const { open, processes, timeOut } = fakeGpu()
  const block = new Arena(arenaMemory(2 ** 20)).reserve(4)
  const [guilty, other] = [await open('hangs'), await open('works')]
  const reads = Promise.allSettled([guilty, other, guilty, guilty, other].map((region) => region.read(0, block)))
  for (let round = 0; round < 10; round++) await timeOut()
  t.match(
    (await reads).map(({ reason }) => reason?.message ?? 'copied'),
    [/'hangs': the process that opens it died/, 'copied', /died 3 times/, /died 3 times/, 'copied'],
  )
  await guilty.close()
  t.same(
    processes.map(({ hasEnded }) => hasEnded),
    [true, true, true, false],
  )
  await other.close()
  await t.rejects(other.read(0, block), /it was unregistered/)
  t.same(
    processes.map(({ hasEnded }) => hasEnded),
    [true, true, true, true],
  )
})
