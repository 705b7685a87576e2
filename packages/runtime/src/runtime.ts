import { resolve } from 'node:path'
import { Backends, COPY_MODULE, discoverMachine, type DevicePolicy, type Machine } from '@consort/backends'
import type { MetricFamily, ModelStatistics, WorkerStatus } from '@consort/protocol'
import {
  Budget,
  DeadlockWatch,
  limitError,
  ResponseCache,
  SequenceQueue,
  Transfers,
  type SchedulerContext,
} from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import { ArenaFile, GpuArenas, GpuRegions } from '@consort/workers'
import { Admission } from './admission.ts'
import { ArrivalOrder } from './arrival-order.ts'
import { Catalog } from './catalog.ts'
import { systemClock } from './clock.ts'
import { Codecs } from './codec/codecs.ts'
import { Controller } from './control/controller.ts'
import { Ledger } from './control/ledger.ts'
import { scriptControl } from './control/script-control.ts'
import { devicePolicy } from './device-policy.ts'
import { MetadataMemory } from './metadata-memory.ts'
import { readMetrics } from './metrics/index.ts'
import { DEFAULT_LATENCIES, Latencies, type LatencySettings } from './metrics/latencies.ts'
import {
  checkOptions,
  DEFAULT_MAX_BATCH_SIZE,
  defaultBudgetBytes,
  FEWEST_CPU_WORKERS,
  schedulerLimits,
  type ConsortOptions,
} from './options.ts'
import { redactorFor, type Redact } from './redact.ts'
import { checkCacheUse } from './repository/cache.ts'
import { RepositoryError } from './repository/error.ts'
import { Repositories } from './repository/scan.ts'
import { scriptCaller } from './script-calls.ts'
import type { InferenceService, MemoryStatus, ServedModel } from './service.ts'
import { Tracing } from './tracing/tracing.ts'

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000
const DEFAULT_STALL_TIMEOUT_MS = 30_000
const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {} }

/** What only the command sets. */
export interface RuntimeOptions extends ConsortOptions {
  readonly latencies?: LatencySettings | undefined
  /** Keeps paths and tracebacks out of errors. */
  readonly redactsErrors?: boolean | undefined
  /** Gives up the first load. Models that have loaded are finalized, and `open` rejects with the reason. */
  readonly signal?: AbortSignal | undefined
}

/** A loaded repository, with the memory and the workers that serve it. */
export class Runtime implements InferenceService {
  readonly memory: Budget
  readonly codecs: Codecs
  readonly tracing: Tracing
  readonly control: Controller
  readonly debugTensors: boolean
  readonly redact: Redact
  readonly gpuUuids: readonly string[]
  readonly gpuRegions: GpuRegions
  readonly #ledger: Ledger
  readonly #file: ArenaFile
  readonly #gpus: GpuArenas | undefined
  readonly #admission: Admission
  readonly #scheduler: SchedulerContext
  readonly #catalog: Catalog
  readonly #backends: Backends
  readonly #latencies: LatencySettings
  readonly #log: Logger
  #draining = false
  #closed: Promise<boolean> | undefined

  /** The machine's devices are asked of the driver, unless `machine` lists them. */
  static async open(options: RuntimeOptions, machine?: Machine): Promise<Runtime> {
    checkOptions(options)
    machine ??= await discoverMachine()
    const runtime = new Runtime(options, devicePolicy(options, machine, options.log ?? SILENT))
    try {
      await runtime.#load(options)
      return runtime
    } catch (error) {
      await runtime.close()
      throw error
    }
  }

  private constructor(options: RuntimeOptions, devices: DevicePolicy) {
    const { cores, gpuUuids = [] } = devices.machine
    const isAllowed = (id: number): boolean => devices.allowedGpus?.includes(id) ?? true
    const gpuSettings = { gpus: devices.machine.gpus.filter(isAllowed), budgetBytes: options.gpuMemoryBudget }
    this.gpuUuids = gpuUuids.filter((_, id) => isAllowed(id))
    const { memoryBudget = defaultBudgetBytes(), cpuWorkers, python, mergeSteps = true, log = SILENT } = options
    const stallUs = (options.stallTimeoutMs ?? DEFAULT_STALL_TIMEOUT_MS) * 1000
    const file = (this.#file = new ArenaFile(memoryBudget, GpuArenas.tableBytes(gpuSettings)))
    const { arena } = file
    const deadlocks = new DeadlockWatch(systemClock)
    const budget = (this.memory = new Budget(arena.capacityBytes, arena, deadlocks))
    const admission = (this.#admission = new Admission(budget))
    const cache = options.responseCacheSize ? new ResponseCache(options.responseCacheSize) : undefined
    this.#latencies = options.latencies ?? DEFAULT_LATENCIES
    const observerFor: SchedulerContext['observerFor'] = (config) => Latencies.of(config, this.#latencies, systemClock)
    const limits = schedulerLimits(options)
    const offload = (this.codecs = new Codecs(arena, budget, cores))
    const hostOf = (gpu: number) => this.#backends.hostOf(gpu)
    const gpuContext = { file, budget, clock: systemClock, log, module: COPY_MODULE, hostOf }
    const gpus = (this.#gpus = gpuSettings.gpus.length > 0 ? new GpuArenas(gpuSettings, gpuContext) : undefined)
    const transfers = gpus?.isEnabled ? new Transfers(gpus, budget, systemClock) : undefined
    const launch: Backends['launchHost'] = (gpu, onExit) => this.#backends.launchHost(gpu, onExit)
    this.gpuRegions = new GpuRegions(gpuSettings.gpus, { ...gpuContext, launch }, transfers)
    this.#scheduler = {
      clock: systemClock,
      budget,
      arena,
      offload,
      transfers,
      stallUs,
      limits,
      deadlocks,
      cache,
      observerFor,
    }
    const paths = [...new Set([options.modelRepository].flat().map((path) => resolve(path)))]
    const redact = (this.redact = options.redactsErrors ? redactorFor(paths) : limitError)
    const debugTensors = (this.debugTensors = options.debugTensors === true)
    const tracing = (this.tracing = new Tracing(log))
    const overloadUs = (options.overloadMs ?? 0) * 1000
    const metadata = new MetadataMemory(budget)
    const gateway = {
      ...this.#scheduler,
      offload,
      arena,
      gpus,
      admission,
      order: new ArrivalOrder(),
      metadata,
      log,
      tracing,
      debugTensors,
      redact,
      overloadUs,
    }
    this.#catalog = new Catalog(gateway, (name) => this.#ledger.explain(name))
    this.#ledger = new Ledger(this.#catalog, log)
    const control = scriptControl(() => this.control, this.#catalog)
    const environment = {
      file,
      gpus,
      scheduler: this.#scheduler,
      budget,
      clock: systemClock,
      log,
      infer: scriptCaller(this.#catalog, gateway),
      control,
    }
    const sharedThreads = cpuWorkers ?? Math.max(cores, FEWEST_CPU_WORKERS)
    this.#backends = new Backends({ ...environment, cores, sharedThreads, chains: mergeSteps, python })
    this.#log = log
    const context = {
      catalog: this.#catalog,
      backends: this.#backends,
      scheduler: this.#scheduler,
      log,
      devices,
      autoComplete: options.autoCompleteConfig ?? true,
      defaultMaxBatchSize: options.defaultMaxBatchSize ?? DEFAULT_MAX_BATCH_SIZE,
      wasUnloaded: (name: string) => this.#ledger.find(name)?.state.kind === 'unloaded',
      wantedNames: () => this.#ledger.wanted().map(({ name }) => name),
    }
    this.control = new Controller(new Repositories(paths, options), context, this.#ledger, options)
  }

  get live(): boolean {
    return !this.#admission.closing
  }

  get draining(): boolean {
    return this.#draining
  }

  drain(): void {
    this.#draining = true
  }

  /** From now on a client's START gets UNAVAILABLE, so that the live sequences can run out. */
  refuseNewSequences(): void {
    this.#admission.refuseStarts()
  }

  /** Those that hold a slot or wait for one, counted at each stateful model. An iterative one waits for no client. */
  countSequences(): number {
    const queues = this.#sequenceQueues().filter(({ config }) => !config.sequence!.isIterative)
    return queues.reduce((sum, { sequences }) => sum + sequences.seated + sequences.backlog, 0)
  }

  allModelsReady(): Promise<boolean> {
    return this.#ledger.allReady()
  }

  model(name: string, version = -1): ServedModel {
    return this.#catalog.get(name, version)
  }

  find(name: string, version: number): ServedModel | undefined {
    return this.#catalog.find(name, version)
  }

  models(): ServedModel[] {
    return this.#catalog.highest()
  }

  statistics(name?: string, version?: number): ModelStatistics[] {
    const catalog = this.#catalog
    const named = name === undefined ? undefined : catalog.get(name, version ?? -1)
    const models = !named ? catalog.all() : version === undefined ? catalog.versionsOf(name!)! : [named]
    return models.map(({ config, version, loaded }) => {
      return loaded.servable.statistics.report(config.name, version, performance.timeOrigin)
    })
  }

  metrics(): MetricFamily[] {
    const memory = { budget: this.memory, arena: this.#file.arena, gpus: this.#gpus }
    return readMetrics(this.#catalog.all(), this.#backends, memory, this.#latencies)
  }

  workers(): WorkerStatus[] {
    return this.#backends.workers.status()
  }

  memoryStatus(): MemoryStatus {
    return {
      budget_bytes: this.memory.limitBytes,
      used_bytes: this.memory.usedBytes,
      arena_bytes: this.#file.arena.liveBytes,
      arena_blocks: this.#file.arena.countBlocks(),
      requests: this.memory.openRequests,
      gpus: Array.from(this.#gpus?.usages.values() ?? [], ({ gpu, arena, uploadedBytes, downloadedBytes }) => ({
        gpu,
        budget_bytes: arena?.capacityBytes ?? 0,
        used_bytes: arena?.liveBytes ?? 0,
        blocks: arena?.countBlocks() ?? 0,
        uploaded_bytes: uploadedBytes,
        downloaded_bytes: downloadedBytes,
      })),
    }
  }

  /** Lets admitted requests finish, then unloads. Gives false if some were still there after `timeoutMs`, and cancelled. */
  close(timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS): Promise<boolean> {
    // No END can come any more, so a sequence that is idle would keep its slot from one that waits.
    for (const queue of this.#sequenceQueues()) queue.close()
    return (this.#closed ??= Promise.all([this.#admission.close(timeoutMs), this.control.close()]).then(
      async ([drained]) => {
        await this.gpuRegions.stop()
        await this.#catalog.close()
        await this.#backends.stop()
        await this.codecs.close()
        this.#file.close()
        return drained
      },
    ))
  }

  #sequenceQueues(): SequenceQueue[] {
    const versions = [...this.#catalog.all().map(({ loaded }) => loaded), ...this.#catalog.retired()]
    return versions.flatMap(({ servable }) => (servable instanceof SequenceQueue ? servable : []))
  }

  async #load(options: RuntimeOptions): Promise<void> {
    const { modelRepository, loadModels, modelControlMode, exitOnError = true, signal } = options
    const log = this.#log
    signal?.throwIfAborted()
    signal?.addEventListener('abort', () => void this.control.close())
    const diagnostics = await this.control.start(loadModels)
    signal?.throwIfAborted()
    if (exitOnError && diagnostics.some(({ severity }) => severity === 'error')) throw new RepositoryError(diagnostics)
    if (this.#catalog.all().length === 0 && modelControlMode !== 'explicit') {
      log.warn({}, `no model is loaded from ${[modelRepository].flat().join(', ')}`)
    }
    checkCacheUse(this.#catalog.all(), this.#scheduler, log)
    for (const [worker, device] of new Map(this.workers().map(({ id, device }) => [id, device]))) {
      const threads = this.workers().filter(({ id }) => id === worker)
      const backend = [...new Set(threads.flatMap(({ backend }) => backend.split(', ')))].join(', ')
      const models = [...new Set(threads.flatMap(({ models }) => models))]
      log.info({ worker, device, backend, models }, `worker ${worker} on ${device} runs ${models.join(', ')}`)
    }
  }
}
