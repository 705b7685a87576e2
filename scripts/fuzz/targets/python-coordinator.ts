// The real handlers of a Python process's messages, between a process and a scheduler that only check what they are given.
import assert from 'node:assert'
import type { ControlRequest, Environment, ScriptRequest } from '../../../packages/backends/dist/pool/runner.js'
import { CustomMetrics } from '../../../packages/backends/dist/python/custom-metrics.js'
import { PythonJobs, type JobMessage } from '../../../packages/backends/dist/python/jobs.js'
import { MetricHolder } from '../../../packages/backends/dist/python/metric-holder.js'
import type { PythonProcess } from '../../../packages/backends/dist/python/process.js'
import { writeMessage, type FromPython, type ToPython } from '../../../packages/backends/dist/python/protocol.js'
import type { ModelConfig } from '../../../packages/config/dist/index.js'
import { formatMetrics, NO_OPTIONS, type Parameters } from '../../../packages/protocol/dist/index.js'
import { isFailure, type Execution, type Outcome } from '../../../packages/scheduler/dist/index.js'
import * as tensors from '../../../packages/tensor/dist/index.js'
import { check } from '../target.ts'

const REGION_BYTES = 2 ** 20
/** Of the two jobs. Another request's bytes lie before, between and after them. */
export const LEASES = [64, 4224] as const
const CONFIG = {
  name: 'm',
  maxBatchSize: 2,
  decoupled: true,
  inputs: [],
  outputs: [
    { name: 'y', datatype: 'FP32', dims: [2, 1], reshape: [2] },
    { name: 'text', datatype: 'BYTES', dims: [1] },
  ],
} as unknown as ModelConfig
const METRIC_LINE =
  /^(# (HELP [\w:]+ .*|TYPE [\w:]+ (counter|gauge|histogram))|[\w:]+(\{(\w+="([^"\\]|\\.)*",?)+\})? ([-+.\de]+|NaN|[+-]Inf)|)$/s

export class Coordinator {
  readonly #region = new tensors.Region(REGION_BYTES)
  readonly #metrics = new CustomMetrics()
  readonly #holder = new MetricHolder(this.#metrics)
  readonly #jobs: PythonJobs
  /** Other requests' blocks, and those that the process has handed over. */
  readonly #blocks: tensors.Block[] = []
  /** What happens on a later turn of the event loop, where nothing catches an error and the server would end. */
  readonly #later: (() => void)[] = []

  constructor() {
    const region = this.#region
    const budget = {
      limitBytes: REGION_BYTES,
      usedBytes: 0,
      overflow: (byteLength: number) =>
        byteLength > REGION_BYTES / 4 ? { code: 'UNAVAILABLE', message: 'full' } : undefined,
      recheck() {},
    }
    const environment = {
      region,
      budget,
      clock: { nowUs: () => this.#later.length * 1e9 },
      log: { warn() {} },
      infer: this.#infer,
    }
    const child = { queue: writeMessage, queueLine() {}, flush() {}, shelf: { resultOf() {} } }
    this.#jobs = new PythonJobs(child as unknown as PythonProcess, CONFIG, 2, environment as unknown as Environment)

    const call = { inputs: [], outputs: [0, 1], options: NO_OPTIONS }
    const outlet = {
      send: (outcome: Outcome, _: boolean, more?: Parameters) => this.#take(outcome, more),
      close() {},
      fail: this.#take,
    }
    const work = { calls: [call, call], windowOf: () => ({ items: 99, bytes: REGION_BYTES }), open: () => outlet }
    const addStranger = () => this.#blocks.push(new tensors.Block(region, region.allocate(64), 64))
    for (const slot of LEASES.keys()) {
      addStranger()
      this.#jobs.add({
        slot,
        work,
        execution: work as unknown as Execution,
        onReport: ({ outcomes, parameters, steps }) => {
          check(steps.flatMap(Object.values).every(Number.isFinite), 'a time is no number')
          outcomes.forEach((outcome, at) => outcome && this.#take(outcome, parameters?.[at]))
        },
      })
    }
    addStranger()
  }

  /** If it throws, the process would be ended. */
  receive(message: FromPython): void {
    if (message[0] === 'metric') writeMessage(['measure', message[1], this.#holder.answer(message[2])])
    else if (message[0] === 'metrics') this.#holder.update(message[1], message[2])
    else if (message[0] === 'control') this.#control(message[2], ['controlled', message[1], true])
    else if (message[0] !== 'file') this.#jobs.receive(message as JobMessage)
  }

  /** Nothing of the process may be left. */
  end(): void {
    for (const action of this.#later) action()
    for (const line of formatMetrics(this.#metrics.read()).split('\n')) assert.match(line, METRIC_LINE)
    this.#holder.releaseAll()
    this.#jobs.end('it was fuzzed', () => {})
    for (const block of this.#blocks) block.release()
    assert.deepStrictEqual(this.#metrics.read(), [])
    assert.equal(this.#region.liveBytes, 0)
    assert.equal(this.#region.allocate(REGION_BYTES), 0)
  }

  readonly #take = (outcome: Outcome, parameters: unknown = {}): void => {
    checkParameters(parameters)
    if (isFailure(outcome)) return check(tensors.isErrorCode(outcome.code) && typeof outcome.message === 'string')
    for (const { datatype, shape, block } of outcome.filter((tensor) => tensor !== undefined)) {
      const { offset, byteLength } = block
      const count = tensors.elementCount(shape)
      check(
        tensors.isShape(shape) && Number.isSafeInteger(offset) && offset >= 0 && offset + byteLength <= REGION_BYTES,
      )
      if (datatype === 'BYTES')
        check(byteLength >= 4 * count && (count > 0 || byteLength === 0), 'its strings cannot fit')
      else assert.equal(byteLength, count * tensors.elementBytes(datatype))
      const overlaps = (other: tensors.Block) =>
        other.offset < offset + byteLength && offset < other.offset + other.byteLength
      check(!this.#blocks.some(overlaps), 'a tensor reaches into memory that is not its own')
      this.#blocks.push(block)
    }
  }

  readonly #infer = (_: Execution, request: ScriptRequest, answer: (failure: tensors.Failure) => void) => {
    const { id, parameters, timeoutUs, sequence } = request.options
    check(typeof id === 'string' && timeoutUs >= 0 && isScalar(sequence?.id ?? 0), 'a call has a malformed option')
    check(Number.isInteger(Number(request.version)) && Number.isInteger(request.member ?? 0))
    this.#take(request.inputs, parameters)
    this.#later.push(() => answer({ code: 'NOT_FOUND', message: 'there is no other model' }))
    return { cancel() {} }
  }

  #control(request: ControlRequest, answer: ToPython): void {
    check(typeof request?.model === 'string' && ['load', 'unload', 'ready'].includes(request.action))
    this.#later.push(() => writeMessage(answer))
  }
}

function isScalar(value: unknown): boolean {
  return ['string', 'number', 'bigint', 'boolean'].includes(typeof value)
}

function checkParameters(parameters: unknown): void {
  check(parameters instanceof Object && !Array.isArray(parameters), 'parameters are no object')
  check(Object.values(parameters).every(isScalar), 'a parameter is no scalar')
}
