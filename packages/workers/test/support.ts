// The real scheduler and pool, over a clock and processes that tests drive by hand.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { ModelQueue, NO_COMPUTE } from '@consort/scheduler'
import { ONE_AT_A_TIME, Workers } from '@consort/workers'
import { valueOf } from '../../scheduler/test/gpu-support.ts'
import { World } from '../../scheduler/test/support.ts'

export async function settle() {
  for (let turn = 0; turn < 3; turn++) await nextTurn()
}

class FakeWorker {
  /** Those that have not been reported, oldest first. The oldest has started, once it has been sent. */
  jobs = []
  flushes = 0
  isRetired = false
  opened = Promise.resolve()

  constructor(process, owner) {
    Object.assign(this, { process, owner })
  }

  request = (name, args) => this.process.request(name, args)
  notify() {}
  retire = () => (this.isRetired = true)

  add(work, steps, onResult) {
    const job = { work, steps, onResult, started: 0, isRecalled: false, cancel() {} }
    job.recall = () => ((job.isRecalled = true), job.started)
    this.jobs.push(job)
    return job
  }

  flush() {
    this.flushes++
    for (const job of this.jobs) job.isSent = true
    this.#startNext()
  }

  /** For each job that is still its to run: the models of its steps, and the first value of each call. */
  get queue() {
    const firstValue = ({ inputs }) => valueOf(inputs[0])
    return this.jobs
      .filter(({ started, isRecalled }) => started > 0 || !isRecalled)
      .map(({ steps, work }) => `${steps.map(({ config }) => config.name).join('>')} ${work.calls.map(firstValue)}`)
  }

  /** Each step has taken `us`, and gives its input back. */
  async finish(us = 10) {
    const { work, steps, isRecalled, started, onResult } = this.jobs.shift()
    const outcomes = work.calls.map(({ inputs }) => (inputs[0].block.retain(), [inputs[0]]))
    onResult({
      steps: steps.slice(0, isRecalled ? started : undefined).map(() => ({ ...NO_COMPUTE, inferUs: us })),
      outcomes,
    })
    this.#startNext()
    await settle()
  }

  #startNext() {
    while (this.jobs[0]?.isRecalled && this.jobs[0].started === 0)
      this.jobs.shift().onResult({ steps: [], outcomes: [] })
    if (this.jobs[0]?.isSent) this.jobs[0].started ||= 1
  }
}

class FakeProcess {
  hasEnded = false
  workers = []
  /** What its main thread has been told. */
  notices = []
  control = { request: (name, args) => this.request(name, args), notify: (name) => this.notices.push(name) }

  constructor(pid, onExit, onLoad) {
    Object.assign(this, { pid, onExit, onLoad })
  }

  async request(name, args) {
    if (name === 'load' || name === 'open') await this.onLoad(args.source, this)
    if (this.hasEnded) throw new Error(`its process ended: ${this.cause}`)
    return {}
  }

  addWorker() {
    return this.workers[this.workers.push(new FakeWorker(this, this.workers.length)) - 1]
  }

  async kill(cause = 'it crashed') {
    await null
    if (this.hasEnded) return
    Object.assign(this, { hasEnded: true, cause })
    this.onExit(cause)
  }

  stop = () => this.kill('it was stopped')
}

export class PoolWorld extends World {
  processes = []
  warnings = []
  opened = new Map()
  /** Hears the name of each model that a process loads, and may throw or kill it. */
  onLoad = () => {}

  constructor({ chains = true, sharedThreads = 2 } = {}) {
    super()
    const launch = (_program, onExit) => {
      this.processes.push(new FakeProcess(this.processes.length + 1, onExit, (...args) => this.onLoad(...args)))
      return this.processes.at(-1)
    }
    const log = { info() {}, error() {}, warn: (_fields, message) => this.warnings.push(message) }
    const context = { clock: this.clock, log, launch, budgetBytes: this.budget.limitBytes, sharedThreads, chains }
    this.workers = new Workers(context, this.arena)
  }

  /** Those of the live processes. */
  get threads() {
    return this.processes.flatMap(({ hasEnded, workers }) => (hasEnded ? [] : workers.filter((one) => !one.isRetired)))
  }

  get queues() {
    return this.threads.map(({ queue }) => queue)
  }

  /** `replicas` has the device and the number of instances of each, and perhaps the GPUs that it reads. */
  async load(name, { replicas = [['cpu', 2]], runsOn = 'shared threads', settings = {}, ...spec } = {}) {
    this.model(name, spec)
    const { config } = this.models.get(name)
    const common = { label: `${name}:1`, backend: 'fake', runsOn, program: {}, module: '', source: async () => name }
    const opened = await this.workers.open(
      name,
      replicas.map(([device, instances, gpus]) => ({ ...common, device, instances, gpus })),
    )
    const [backend] = await opened.start(config, [], { ...ONE_AT_A_TIME, ...settings })
    this.opened.set(name, opened)
    this.models.set(name, new ModelQueue(config, backend, this))
  }

  /** Runs one request of each model, which takes `us`. */
  async measure(us, ...names) {
    for (const name of names) {
      await this.send(name, 0)
      await this.threads.find(({ jobs }) => jobs.length > 0).finish(us)
    }
  }

  async send(name, ...values) {
    const calls = values.map((value) => this.call(name, value))
    await settle()
    return calls
  }

  async advance(us) {
    this.clock.advance(us)
    await settle()
  }

  /** Kills a process, and lets its replacement start. */
  async crash(process = this.processes.findLast(({ hasEnded }) => !hasEnded)) {
    await process.kill()
    await this.advance(1_000_000)
  }

  async drain() {
    for (let busy; (busy = this.threads.find(({ jobs }) => jobs.length > 0));) await busy.finish()
  }
}

export const outcomeOf = ({ outputs, failure }) => outputs?.[0].data[0] ?? failure?.message
