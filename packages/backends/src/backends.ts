import type { MetricFamily } from '@consort/protocol'
import { WorkerProcess, Workers, type GpuHost, type Launch, type ProcessLink } from '@consort/workers'
import type { BackendDefinition, Loader, LoaderContext, ModelLoad, OpenModel } from './definition.ts'
import { deviceHostProgram } from './device-host.ts'
import { formatDevice, type Device } from './devices/device.ts'

export interface BackendOptions extends Omit<LoaderContext, 'workers'> {
  /** How many threads a device's host keeps for the models that share them. */
  readonly sharedThreads: number
  readonly chains: boolean
}

/** One server's workers, and the loader of each backend that it has used. */
export class Backends {
  readonly workers: Workers
  readonly #launch: Launch
  readonly #context: LoaderContext
  readonly #loaders = new Map<BackendDefinition['createLoader'], Loader>()

  constructor(options: BackendOptions) {
    const launch: Launch = (this.#launch = (program, onExit) => new WorkerProcess(program, options, onExit))
    this.workers = new Workers({ ...options, launch, budgetBytes: options.budget.limitBytes }, options.file.arena)
    this.#context = { ...options, workers: this.workers }
  }

  open({ createLoader }: BackendDefinition, model: ModelLoad): Promise<OpenModel> {
    if (!this.#loaders.has(createLoader)) this.#loaders.set(createLoader, createLoader(this.#context))
    return this.#loaders.get(createLoader)!.open(model)
  }

  /** Starts the GPU's shared host, if it has none. */
  hostOf(gpu: number): GpuHost {
    const device: Device = { kind: 'gpu', id: gpu }
    return this.workers.sharedHost(formatDevice(device), deviceHostProgram(device))
  }

  /** Starts a host on the GPU that runs no model, and that is the caller's to stop. */
  launchHost(gpu: number, onExit: (cause: string) => void): ProcessLink {
    return this.#launch(deviceHostProgram({ kind: 'gpu', id: gpu }), onExit)
  }

  metrics(): MetricFamily[] {
    return [...this.#loaders.values()].flatMap((loader) => loader.metrics?.() ?? [])
  }

  async stop(): Promise<void> {
    await this.workers.stop()
    await Promise.all([...this.#loaders.values()].map(async (loader) => loader.stop?.()))
  }
}
