import { dirname } from 'node:path'
import { isBuiltIn, type ModelConfig } from '@consort/config'
import type { AddressStatus, WorkerStatus } from '@consort/protocol'
import type { Backend, Link, Servable } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import { formatDevice, type Device } from './devices/device.ts'
import { DeviceUsages, type DeviceUsage } from './devices/usage.ts'
import { Merges, type Merge } from './merges.ts'
import type { OnnxSource } from './onnx/instance.ts'
import { stampFiles } from './onnx/stamps.ts'
import { executionSettings, ONE_AT_A_TIME, ParameterError } from './parameters.ts'
import { allSettled, Crew } from './pool/crew.ts'
import { HostedModel, type OnnxOrigin } from './pool/hosted-model.ts'
import type { Environment, Opened, RunnerKind, Warmup } from './pool/runner.ts'
import type { Worker } from './pool/worker.ts'
import { CustomMetrics } from './python/custom-metrics.ts'
import { PythonEnvironments } from './python/environment.ts'
import { pythonKind } from './python/runner.ts'
import { JAVASCRIPT, ONNX, PYTHON_SCRIPT, SMALL_MODEL_BYTES, sourceOf, type ModelSource } from './sources.ts'

/** The region is handed out from the front, so small tensors and their leases nearly always lie within this. */
const MAPPED_REGION_BYTES = 2 ** 20
/** Each has a session of every small model on its GPU, and those take GPU memory, however many cores there are. */
const MOST_SHARED_GPU_WORKERS = 4
/** Python parameters that steer tensors between GPU and host memory on Triton. */
const MEMORY_PARAMETERS = ['FORCE_CPU_ONLY_INPUT_TENSORS', 'force_gpu_memory_type']

export interface BackendOptions {
  readonly cores: number
  /** How many workers the small ONNX models and built-in steps share on the CPU. */
  readonly sharedWorkers: number
  readonly mergeSteps: boolean
  /** The interpreter for Python models that name no environment of their own. */
  readonly python: string | undefined
}

export interface Outage {
  /** Whether no instance is left to serve. */
  readonly isTotal: boolean
  readonly reason: string
}

/** A model whose file has been read, which is what completing its config takes. */
export interface OpenModel extends Opened {
  /** Initialises and warms up every instance. A stateful model gets a backend for each, and any other one for all. */
  start(config: ModelConfig, warmups: readonly Warmup[]): Promise<Backend[]>
  /** Undefined unless a worker has died, and none can take its place, or an address is down. */
  outage(): Outage | undefined
  close(): Promise<void>
  /** Only a remote model has them. */
  readonly addresses?: (() => AddressStatus[]) | undefined
}

/**
 * All the workers. Small stateless ONNX models and built-in steps that are on one device share its crew, so that any free
 * worker can run any of them, and chains of them. Every other instance has a worker to itself: its weights are held once,
 * and no other model can hold it up.
 */
export class Backends {
  readonly customMetrics = new CustomMetrics()
  readonly #environment: Environment
  readonly #options: BackendOptions
  readonly #pythons: PythonEnvironments
  readonly #crews = new Set<Crew>()
  /** By device, and one more for images. */
  readonly #shared = new Map<string, Crew>()
  readonly #merges: Merges
  #lastModel = 0

  constructor(environment: Omit<Environment, 'usages' | 'customMetrics'>, options: BackendOptions) {
    // ONNX Runtime reads this from the process itself, and a Python model inherits it.
    process.env.ORT_DISABLE_TELEMETRY = '1'
    this.#environment = { ...environment, usages: new DeviceUsages(), customMetrics: this.customMetrics }
    this.#options = options
    this.#pythons = new PythonEnvironments(options.python, environment.log)
    this.#merges = new Merges(
      { start: (devices) => this.#newCrew(ONNX, devices), stop: (crew) => this.#stop(crew) },
      environment.log,
    )
  }

  get mayMerge(): boolean {
    return this.#options.mergeSteps
  }

  /** For a chain whose ensemble asks for it to be merged. */
  merge(first: Servable, onward: readonly Link[], onRefusal: (reason: string) => void): Merge[] {
    return this.#merges.request(first, onward, onRefusal)
  }

  async open(model: ModelSource): Promise<OpenModel> {
    if (model.remote) return (await import('./remote/open.ts')).openRemote(model, this.#environment)
    const id = ++this.#lastModel
    const { cores, mergeSteps } = this.#options
    const isShared = this.#mayShare(model)
    const settings = runsUserCode(model) ? executionSettings(model.parameters) : ONE_AT_A_TIME
    const facts = { cores, mayMerge: mergeSteps && isShared, budgetBytes: this.#environment.budget.limitBytes }
    const sources = model.instances.map((instance) => sourceOf(model, instance, facts))
    const devices = model.instances.map(({ device }) => device)
    const stamps = mergeSteps && model.backend === 'onnxruntime' ? await stampFiles(dirname(model.path)) : undefined
    const crews = isShared ? [this.#sharedCrew(devices[0]!, model)] : await this.#ownCrews(model)
    const workers = crews.flatMap((crew) => crew.workers)
    const label = `${model.name}:${model.version}`
    let isAsyncPython = false
    let onnx: OnnxOrigin | undefined

    const stopOwn = () => Promise.all(isShared ? [] : crews.map((crew) => this.#stop(crew)))
    const onEach = <T>(task: (worker: Worker, at: number) => Promise<T>): Promise<T[]> =>
      isShared ? crews[0]!.inShifts(task) : allSettled(workers.map(task))
    model.signal?.addEventListener('abort', () => void stopOwn())

    const close = async (): Promise<void> => {
      await Promise.all(workers.map((worker) => worker.close(id)))
      await stopOwn()
    }
    const start: OpenModel['start'] = async (config, warmups) => {
      // Triton does not await a decoupled model's `async def execute`.
      const used = isAsyncPython && config.decoupled ? executionSettings(model.parameters, true) : settings
      await onEach((worker) => worker.start(id, { config, warmups, concurrency: used.concurrency }))
      return crews.map((crew) => new HostedModel(id, config, crew, model.instances.length / crews.length, used, onnx))
    }
    try {
      model.signal?.throwIfAborted()
      const [opened] = await onEach((worker, at) => worker.open(id, label, sources[isShared ? 0 : at]))
      if (opened!.isBlocking && settings.concurrency > 1) {
        throw new ParameterError('max_concurrent_executions', 'is above 1, which takes an `async def execute`')
      }
      isAsyncPython = model.backend === 'python' && !opened!.isBlocking
      if (stamps) {
        const options = sources.map((source) => (source as OnnxSource).options)
        onnx = { label, path: model.path, stamps, file: opened!.file!, devices, options }
      }
      return { ...opened, start, outage: () => outageOf(model.name, workers), close }
    } catch (error) {
      await close()
      throw error
    }
  }

  workers(): WorkerStatus[] {
    return [...this.#crews].flatMap((crew) => crew.workers.map((worker) => worker.status()))
  }

  /** Each device that has had a worker. */
  devices(): (DeviceUsage & { device: string; workers: number })[] {
    const all = [...this.#crews].flatMap((crew) => crew.workers)
    return Array.from(this.#environment.usages, ([device, usage]) => {
      const workers = all.filter((worker) => worker.status().device === device)
      const busyUs = workers.reduce((sum, { agenda }) => sum + agenda.untoldBusyUs, usage.busyUs)
      return { ...usage, busyUs, device, workers: workers.length }
    })
  }

  /** Waits for ONNX runs that are under way, since ending their threads would abort the process. */
  async stop(): Promise<void> {
    this.#merges.end()
    await Promise.all([...this.#crews].map((crew) => this.#stop(crew)))
    await this.#pythons.close()
  }

  #mayShare(model: ModelSource): boolean {
    const { sizeBytes, instances, isStateful } = model
    const home = instances[0]!.device
    const isSmall = !runsUserCode(model) && sizeBytes <= SMALL_MODEL_BYTES
    return (
      isSmall &&
      !isStateful &&
      instances.length <= this.#sharedWorkersOn(home) &&
      instances.every(({ device }) => formatDevice(device) === formatDevice(home))
    )
  }

  async #kindOf({ backend, name, directory, parameters }: ModelSource): Promise<RunnerKind> {
    if (backend !== 'python') return backend === 'javascript' ? JAVASCRIPT : ONNX
    const { region, log } = this.#environment
    const setting = parameters.EXECUTION_ENV_PATH
    const interpreter = await this.#pythons.resolve(setting, directory).catch((error: unknown) => {
      throw setting === undefined
        ? error
        : new ParameterError('EXECUTION_ENV_PATH', `cannot be used: ${messageOf(error)}`)
    })
    if (region.file === -1) {
      log.info({}, `Python's tensors cross through an unlinked file in ${region.open()}`)
      region.pin(MAPPED_REGION_BYTES)
    }
    for (const parameter of MEMORY_PARAMETERS.filter((parameter) => parameter in parameters)) {
      log.info(
        { model: name },
        `parameter ${parameter} of model '${name}' changes nothing: tensors always cross steps in host memory`,
      )
    }
    return pythonKind(interpreter, PYTHON_SCRIPT)
  }

  async #ownCrews(model: ModelSource): Promise<Crew[]> {
    const kind = await this.#kindOf(model)
    const devices = model.instances.map(({ device }) => device)
    return model.isStateful ? devices.map((device) => this.#newCrew(kind, [device])) : [this.#newCrew(kind, devices)]
  }

  #sharedWorkersOn({ kind }: Device): number {
    return Math.min(this.#options.sharedWorkers, kind === 'gpu' ? MOST_SHARED_GPU_WORKERS : Infinity)
  }

  /** An image step is slow, and mostly waits for sharp's threads, so it should hold no worker that others could use. */
  #sharedCrew(device: Device, { backend }: ModelSource): Crew {
    const name = backend === 'image' ? backend : formatDevice(device)
    const crew =
      this.#shared.get(name) ?? this.#newCrew(ONNX, new Array<Device>(this.#sharedWorkersOn(device)).fill(device))
    this.#shared.set(name, crew)
    return crew
  }

  #newCrew(kind: RunnerKind, devices: readonly Device[]): Crew {
    const crew = new Crew(kind, devices, this.#environment)
    this.#crews.add(crew)
    return crew
  }

  async #stop(crew: Crew): Promise<void> {
    await crew.stop()
    this.#crews.delete(crew)
  }
}

function outageOf(name: string, workers: readonly Worker[]): Outage | undefined {
  const failures = workers.flatMap(({ startFailure }) => startFailure ?? [])
  if (failures.length === 0) return undefined
  const isTotal = failures.length === workers.length
  const loss = isTotal ? 'has no live instance' : `has lost ${failures.length} of its ${workers.length} workers`
  return { isTotal, reason: `model '${name}' ${loss}: ${failures[0]}` }
}

function runsUserCode({ backend }: ModelSource): boolean {
  return backend !== 'onnxruntime' && !isBuiltIn(backend)
}
