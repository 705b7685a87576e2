// The real coordinator's end of a worker's socket, under a scheduler that only checks what it is given.
import assert from 'node:assert'
import { Socket } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { ControlRequest } from '../../../packages/backends/dist/definition.js'
import { CustomMetrics } from '../../../packages/backends/dist/python/custom-metrics.js'
import { pythonServices } from '../../../packages/backends/dist/python/services.js'
import { formatMetrics, isParameterValue, isRecord, NO_OPTIONS } from '../../../packages/protocol/dist/index.js'
import { isFailure, type Outcome, type Outlet, type Producer } from '../../../packages/scheduler/dist/index.js'
import * as tensors from '../../../packages/tensor/dist/index.js'
import { Claims } from '../../../packages/workers/dist/claims.js'
import { Connection } from '../../../packages/workers/dist/coordinator/connection.js'
import type { JobStep, Work } from '../../../packages/workers/dist/coordinator/contracts.js'
import type { Environment, ScriptResponse } from '../../../packages/workers/dist/index.js'
import { socketPair } from '../../../packages/workers/dist/system.js'
import { chunksOf } from '../surroundings.ts'
import { check } from '../target.ts'

/** Where jobs 1 to 3 may write: Python's leases, or blocks that a thread has allocated. */
export const OFFSETS = { python: [64, 1152, 2240], thread: [16384, 16448, 16576] } as const
export type WorkerKind = keyof typeof OFFSETS

const ARENA_BYTES = 2 ** 19
const MAX_TURNS = 200
const FULL = { code: 'UNAVAILABLE', message: 'full' } as const
const OUTPUTS = [
  { name: 'y', datatype: 'FP32', dims: [2, 1], reshape: [2] },
  { name: 'text', datatype: 'BYTES', dims: [1] },
]
const METRIC_LINE =
  /^(# (HELP [\w:]+ .*|TYPE [\w:]+ (counter|gauge|histogram))|[\w:]+(\{(\w+="([^"\\]|\\.)*",?)+\})? ([-+.\de]+|NaN|[+-]Inf)|)$/s
const buffer = new SharedArrayBuffer(tensors.arenaBytes(ARENA_BYTES))

export class Coordinator {
  readonly #arena = new tensors.Arena(tensors.arenaMemory(ARENA_BYTES, new Uint8Array(buffer).fill(0).buffer))
  readonly #metrics = new CustomMetrics()
  readonly #services = pythonServices('m', async (request) => this.#controls.push(request) > 0, this.#metrics)
  readonly #sockets = socketPair()
  readonly #connection: Connection
  /** Other requests' blocks, and those that the worker has handed over. */
  readonly #blocks: tensors.Block[] = []
  readonly #controls: ControlRequest[] = []
  readonly #openStreams = new Set<Producer>()
  #rejection: unknown

  /** Job 1 is a batch, job 2 a batch of streams, job 3 a chain, and job 4 has been recalled. */
  constructor(kind: WorkerKind) {
    const arena = this.#arena
    const usesLeases = kind === 'python'
    const overflow = (byteLength: number) => (arena.liveBytes + byteLength > ARENA_BYTES / 2 ? FULL : undefined)
    const budget = { limitBytes: ARENA_BYTES, usedBytes: 0, overflow, recheck() {} }
    const file = { arena, claims: new Claims(new Int32Array(8)) }
    const environment = { file, budget, log: { warn() {} }, infer: this.#infer } as unknown as Environment
    const handlers = usesLeases ? this.#services.handlers : {}
    const reject = (error: unknown) => void (this.#rejection = error)
    this.#connection = new Connection(this.#sockets[0], [], environment, { usesLeases, handlers, reject, onClose() {} })
    this.#connection.opened.catch(() => {})

    const call = { inputs: [], outputs: [0, 1], options: NO_OPTIONS }
    const common = { onward: [{ sources: [0], outputs: [0] }], windowOf: () => ({ items: 2, bytes: 64 }), call() {} }
    for (const job of [1, 2, 3, 4]) {
      const config = { name: 'm', maxBatchSize: 2, decoupled: job === 2, inputs: [], outputs: OUTPUTS }
      const step = { id: 1, config, runsCode: true, isLenient: usesLeases, gpus: [] } as unknown as JobStep
      const work = { ...common, calls: job < 3 ? [call, call] : [call], open: this.#open } as unknown as Work
      let results = 0
      this.#blocks.push(arena.write([new Uint8Array(64)]))
      const chain = job === 3 ? [step, step] : [step]
      const handle = this.#connection.add(work, chain, ({ outcomes, parameters, steps }) => {
        check(++results === 1 && (job < 4 || steps.length === 0), 'a job has a result that it cannot have')
        outcomes.forEach((outcome, at) => outcome && this.#take(outcome, parameters?.[at]))
      })
      if (job === 4) handle.recall(false)
    }
    if (usesLeases) return
    const allocator = new tensors.Allocator(arena.memory, this.#connection.owner)
    for (const byteLength of [64, 64, 64, 64, 20_000]) allocator.allocate(byteLength)
    this.#blocks.push(arena.write([new Uint8Array(20_000)]))
  }

  /** Gives whether the worker may go on. It is then ended, and nothing of it may be left. */
  async receive(frames: Buffer): Promise<boolean> {
    const socket = new Socket({ fd: this.#sockets[1], readable: false }).on('error', () => {})
    for (const chunk of [...chunksOf(frames), Buffer.of(), Buffer.of()]) {
      socket.write(chunk)
      // A long chunk takes many turns, and a coordinator that has stopped reading never takes it.
      for (let turns = 0; turns === 0 || (socket.writableLength > 0 && turns < MAX_TURNS); turns++) await nextTurn()
    }
    const exposition = formatMetrics(this.#metrics.read())
    this.#services.end()
    this.#connection.end('it was fuzzed')
    socket.destroy()
    await nextTurn()
    if (this.#rejection instanceof assert.AssertionError) throw this.#rejection
    for (const line of exposition.split('\n')) assert.match(line, METRIC_LINE)
    check(this.#controls.every(({ model, action }) => typeof model === 'string' && /^((un)?load|ready)$/.test(action)))
    for (const block of this.#blocks) block.release()
    assert.deepStrictEqual([this.#metrics.read(), this.#openStreams.size], [[], 0])
    // The coordinator keeps one page open for small blocks.
    const ownedPages = this.#arena.memory.owners.filter(Boolean).length
    assert.deepStrictEqual([this.#arena.liveBytes, this.#arena.countBlocks(), ownedPages], [0, 0, 1])
    return this.#rejection === undefined
  }

  #take(outcome: Outcome, parameters: unknown = {}): void {
    check(isRecord(parameters) && Object.values(parameters).every(isParameterValue), 'a parameter is no scalar')
    if (isFailure(outcome)) return check(tensors.isErrorCode(outcome.code) && typeof outcome.message === 'string')
    for (const { datatype, shape, block } of outcome.filter((tensor) => tensor !== undefined)) {
      const { offset, byteLength } = block
      const [end, count] = [offset + byteLength, tensors.elementCount(shape)]
      check(tensors.isShape(shape) && Number.isSafeInteger(offset) && offset >= 0 && end <= ARENA_BYTES)
      if (datatype !== 'BYTES') assert.equal(byteLength, count * tensors.elementBytes(datatype))
      else check(byteLength >= 4 * count && (count > 0 || byteLength === 0), 'its strings cannot fit')
      const overlaps = (other: tensors.Block) => other.offset < end && offset < other.offset + other.byteLength
      // The arena's tables say whose a page is, and not where a thread's blocks lie in it. Pages 1 to 3 are the thread's.
      const isOnThreadsPages = offset >= tensors.PAGE_BYTES && end <= 4 * tensors.PAGE_BYTES
      const isOwn = this.#connection.usesLeases ? !this.#blocks.some(overlaps) : isOnThreadsPages
      check(isOwn || byteLength === 0, 'a tensor reaches into memory that is not its own')
      this.#blocks.push(block)
    }
  }

  readonly #open = (_: number, producer: Producer): Outlet => {
    const close = () => void this.#openStreams.delete(producer)
    const send: Outlet['send'] = (outcome, isFinal, parameters) => {
      this.#take(outcome, parameters)
      return isFinal ? close() : producer.credit()
    }
    this.#openStreams.add(producer)
    return { send, close, fail: close }
  }

  readonly #infer: Environment['infer'] = (_, request, answer) => {
    const { model, version, member = 0, options, inputs, outputs, streams } = request
    const names = [model, options.id, ...outputs, ...inputs.map(({ name }) => name)]
    const counts = [version, member, options.priority, options.timeoutUs]
    check(names.every((name) => typeof name === 'string') && counts.every(Number.isInteger), 'a call is malformed')
    check(options.timeoutUs >= 0 && isParameterValue(options.sequence?.id ?? 0), 'a call has a malformed option')
    this.#take(inputs, options.parameters)
    if (streams) for (const { block } of inputs) block.retain()
    if (streams) answer({ version: 1, outputs: inputs, final: false } as ScriptResponse)
    setImmediate(answer, FULL)
    return { cancel() {} }
  }
}
