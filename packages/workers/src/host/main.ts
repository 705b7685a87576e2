// The main thread of a Node host. It runs no model, so it can always stop a run, and always sees the server go.
import { messageOf } from '@consort/tensor'
import { Piscina } from 'piscina'
import { mapArena, type Mapping } from '../mapping.ts'
import { Channel, dispatch } from '../protocol/channel.ts'
import type { CoordinatorOperations, Handlers, HostOperations } from '../protocol/operations.ts'
import { enlargeNativeStacks, receiveDescriptor } from '../system.ts'
import { createGpuLock } from './gpu-lock.ts'
import type { HostBackend, Loaded } from './instance.ts'
import type { ThreadTask } from './thread.ts'

const [CONTROL_FD, ARENA_FD, SOCKETS_FD] = [3, 4, 5]

const backends = new Set<HostBackend<unknown>>()
const models = new Map<number, Promise<Loaded>>()
const interruptHandles = new Map<number, BigUint64Array>()
let mapping: Mapping | undefined

const handlers: Handlers<HostOperations> = {
  addThread({ owner, budgetBytes }) {
    const interruptHandle = new BigUint64Array(new SharedArrayBuffer(8))
    interruptHandles.set(owner, interruptHandle)
    mapping ??= mapArena(ARENA_FD, budgetBytes)
    startThread({ fd: receiveDescriptor(SOCKETS_FD), owner, mapping, interruptHandle })
  },
  async load({ model, module, source: given }) {
    const loading = import(module).then((backend: HostBackend<unknown>): Promise<Loaded> | Loaded => {
      backends.add(backend)
      return backend.load?.(given) ?? { source: given, close: async () => {} }
    })
    models.set(model, loading)
    const { source, file } = await loading
    return { source, file }
  },
  async unload({ model }) {
    const loading = models.get(model)
    models.delete(model)
    await (await loading?.catch(() => undefined))?.close()
  },
  async interrupt({ model, owner }) {
    ;(await models.get(model))?.interrupt?.(Atomics.load(interruptHandles.get(owner)!, 0))
  },
  async trim() {
    for (const backend of backends) await backend.trim?.()
  },
}

// A supervisor may send these to every process of the service, and the server needs its models while it drains.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {})
enlargeNativeStacks()
createGpuLock()

const channel = new Channel<CoordinatorOperations>(CONTROL_FD, 'worker', {
  onFrame: ({ kind }) => fail(`a frame is of an unknown kind, ${kind}`),
  onRequest: (operation, args) => dispatch(handlers, operation, args),
  onError: (error) => fail(`it threw: ${messageOf(error)}`),
  // An orderly exit would wait for a thread that is in native code. The group holds whatever a model has started.
  onClose: () => process.kill(-process.pid, 'SIGKILL'),
})

function fail(cause: string): void {
  channel.notify('fatal', { cause: cause.slice(0, 4096) })
}

/** Each is a pool of one, because a thread keeps its socket for life, and Piscina cannot keep a task to a chosen thread. */
function startThread(task: ThreadTask): void {
  const filename = new URL('thread.js', import.meta.url).href
  const pool = new Piscina({ filename, minThreads: 0, maxThreads: 1, idleTimeout: Infinity, atomics: 'disabled' })
  // The task's outcome tells of every failure.
  pool.on('error', () => {})
  pool.run(task).then(
    () => pool.destroy(),
    (error: unknown) => {
      const [, code] = /^worker exited with code: (\d+)$/.exec(messageOf(error)) ?? []
      if (code) return fail(`it exited with code ${code}`)
      // The error may quote any earlier request, so it goes with the process's output, which clients are not shown.
      process.stderr.write(`${messageOf(error).slice(0, 1024)}\n`, () => fail('it threw an uncaught error'))
    },
  )
}
