// A server with GPUs behind both fronts, and Triton's client in processes of its own.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { SharedMemory, startHttp } from '@consort/server'
import { PYTHON } from '../../../scripts/python.ts'
import { SOURCES } from '../../../scripts/test/gpu-stand-in/build.ts'
import { serveOnGpus } from '../../runtime/test/gpu-support.ts'
import { recordingLog } from '../../runtime/test/support.ts'
import { openGrpc } from './grpc-support.ts'
import { BUDGET_BYTES, FRONT_OPTIONS } from './support.ts'

const SCRIPT = fileURLToPath(new URL('cuda_client.py', import.meta.url))

/** The parameters of a tensor in a region. */
export const at = (region, size, offset = 0) => ({
  shared_memory_region: region,
  shared_memory_byte_size: size,
  shared_memory_offset: offset,
})

export async function serveRegions(t, models, options = {}) {
  const server = await serveOnGpus(t, models, { memoryBudget: BUDGET_BYTES, ...options })
  const sharedMemory = new SharedMemory()
  const frontOptions = { ...FRONT_OPTIONS, maxInputBytes: BUDGET_BYTES, log: recordingLog(), sharedMemory }
  const front = await startHttp(server.runtime, frontOptions)
  t.teardown(() => (front.destroy(), front.close()))
  const grpc = await openGrpc(t, server.runtime, { sharedMemory })
  const addresses = { http: `127.0.0.1:${front.addresses[0].port}`, grpc: grpc.address }
  const clientPids = []

  /** `call` runs a function of cuda_client.py, and rejects with the server's error. */
  function startClient(protocol = 'http') {
    // The tests' own `cuda.bindings` calls whichever driver there is, so a real GPU needs no further package.
    const env = { ...process.env, PYTHONPATH: join(SOURCES, 'python') }
    const child = spawn(PYTHON, ['-B', SCRIPT, protocol, addresses[protocol]], {
      env,
      stdio: ['pipe', 'pipe', 'inherit'],
    })
    const exited = once(child, 'exit')
    const kill = () => (child.kill('SIGKILL'), exited)
    t.teardown(kill)
    clientPids.push(child.pid)
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
    async function call(...words) {
      child.stdin.write(`${JSON.stringify(words)}\n`)
      const { value, error } = JSON.parse((await lines.next()).value)
      if (error) throw new Error(error)
      return value
    }
    /** Makes and registers a region that holds these numbers. */
    async function region(name, values, gpu = 0) {
      await call('register', name, await call('create', name, 4 * values.length, gpu), gpu, 4 * values.length)
      await call('write', name, values)
    }
    /** Has a model take a row of four from the start of a region, and write Y behind it. */
    const through = (model, name) =>
      call('infer', model, { X: { shape: [1, 4], place: [name, 16] } }, { Y: [name, 16, 16] })
    return { call, region, through, kill }
  }

  async function post(path, body = {}) {
    const response = await fetch(`http://${addresses.http}${path}`, { method: 'POST', body: JSON.stringify(body) })
    return `${response.status} ${await response.text()}`
  }

  /** With the stand-in: the processes that have loaded the driver, and are neither a client nor run a model. */
  function regionPids() {
    const others = [...clientPids, ...server.runtime.workers().map(({ id }) => id)]
    return server.standIn.pids().filter((pid) => !others.includes(pid))
  }

  return { ...server, grpc, sharedMemory, startClient, post, regionPids }
}
