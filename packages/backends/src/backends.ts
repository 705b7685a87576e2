import type { FileSignature, ModelConfig } from '@consort/config'
import type { Backend } from '@consort/scheduler'
import { CPU, type Device } from './devices/device.ts'
import type { PlacedInstance } from './devices/placement.ts'
import type { JavaScriptSource } from './javascript/instance.ts'
import type { OnnxSource } from './onnx/instance.ts'
import { sessionOptions } from './onnx/options.ts'
import { Crew } from './pool/crew.ts'
import { HostedModel } from './pool/hosted-model.ts'
import type { Warmup } from './pool/messages.ts'
import type { ThreadKind } from './pool/thread.ts'
import type { Environment, WorkerStatus } from './pool/worker.ts'

/** The files that each backend looks for in a version's folder, in order. */
export const MODEL_FILES = {
  onnxruntime: ['model.onnx'],
  javascript: ['model.js', 'model.mjs', 'model.ts'],
} as const

export type BackendName = keyof typeof MODEL_FILES

/** Up to this size, a session on every shared worker costs little memory. */
const SMALL_MODEL_BYTES = 4 * 2 ** 20
/** Merging keeps a model's file in memory and its weights a second time, to save microseconds. */
const MERGED_MODEL_BYTES = 256 * 2 ** 10

const ONNX: ThreadKind = {
  backend: 'onnxruntime',
  entry: new URL('./onnx-worker.js', import.meta.url),
  runsUserCode: false,
}
const JAVASCRIPT: ThreadKind = {
  backend: 'javascript',
  entry: new URL('./javascript-worker.js', import.meta.url),
  runsUserCode: true,
}

export interface ModelSource {
  readonly backend: BackendName
  readonly name: string
  readonly version: number
  readonly path: string
  /** Of the model's file and any weights beside it. */
  readonly sizeBytes: number
  readonly instances: readonly PlacedInstance[]
  readonly parameters: Readonly<Record<string, string>>
  readonly graphOptimizationLevel: number
}

/** A model whose file has been read, which is what completing its config takes. */
export interface OpenModel {
  readonly file: FileSignature | undefined
  /** Initialises and warms up every instance. */
  start(config: ModelConfig, warmups: readonly Warmup[]): Promise<Backend>
  close(): Promise<void>
}

/**
 * All the workers. Small ONNX models on the CPU share one crew, so that any free worker can run any of them, and chains
 * of them. Every other instance has a worker to itself: its weights are held once, and no other model can hold it up.
 */
export class Backends {
  readonly #environment: Environment
  readonly #cores: number
  readonly #sharedWorkers: number
  readonly #mergeSteps: boolean
  readonly #crews = new Set<Crew>()
  #shared: Crew | undefined
  #lastModel = 0

  constructor(environment: Environment, cores: number, sharedWorkers: number, mergeSteps: boolean) {
    this.#environment = environment
    this.#cores = cores
    this.#sharedWorkers = sharedWorkers
    this.#mergeSteps = mergeSteps
  }

  async open(model: ModelSource): Promise<OpenModel> {
    const id = ++this.#lastModel
    const isShared = this.#mayShare(model)
    const sources = model.instances.map((instance) => this.#sourceOf(model, instance))
    const devices = model.instances.map(({ device }) => device)
    const crew = isShared
      ? this.#sharedCrew()
      : this.#newCrew(model.backend === 'javascript' ? JAVASCRIPT : ONNX, devices)
    const label = `${model.name}:${model.version}`

    const close = async (): Promise<void> => {
      await Promise.all(crew.workers.map((worker) => worker.close(id)))
      if (!isShared) await this.#stop(crew)
    }
    const start: OpenModel['start'] = async (config, warmups) => {
      await allSettled(crew.workers.map((worker) => worker.start(id, config, warmups)))
      return new HostedModel(id, config, crew, model.instances.length)
    }
    try {
      const files = await allSettled(
        crew.workers.map((worker, at) => worker.open(id, label, sources[isShared ? 0 : at])),
      )
      return { file: files[0], start, close }
    } catch (error) {
      await close()
      throw error
    }
  }

  workers(): WorkerStatus[] {
    return [...this.#crews].flatMap((crew) => crew.workers.map((worker) => worker.status()))
  }

  /** Waits for ONNX runs that are under way, since ending their threads would abort the process. */
  async stop(): Promise<void> {
    await Promise.all([...this.#crews].map((crew) => this.#stop(crew)))
  }

  #mayShare({ backend, sizeBytes, instances }: ModelSource): boolean {
    if (backend !== 'onnxruntime' || sizeBytes > SMALL_MODEL_BYTES || instances.length > this.#sharedWorkers)
      return false
    return instances.every(({ device }) => device.kind === 'cpu')
  }

  #sourceOf(model: ModelSource, { name: instanceName, device }: PlacedInstance): OnnxSource | JavaScriptSource {
    const { backend, name, version, path, sizeBytes, parameters, graphOptimizationLevel } = model
    if (backend === 'javascript') return { path, name, version, parameters, instanceName, device }
    const defaultThreads = sizeBytes > SMALL_MODEL_BYTES && device.kind === 'cpu' ? this.#cores : 1
    const options = sessionOptions(device, { parameters, graphOptimizationLevel, defaultThreads })
    return { path, options, mayMerge: this.#mergeSteps && sizeBytes <= MERGED_MODEL_BYTES && this.#mayShare(model) }
  }

  #sharedCrew(): Crew {
    return (this.#shared ??= this.#newCrew(ONNX, new Array<Device>(this.#sharedWorkers).fill(CPU)))
  }

  #newCrew(kind: ThreadKind, devices: readonly Device[]): Crew {
    const crew = new Crew(kind, devices, this.#environment)
    this.#crews.add(crew)
    return crew
  }

  async #stop(crew: Crew): Promise<void> {
    await crew.stop()
    this.#crews.delete(crew)
  }
}

/** Like `Promise.all`, but it fails only once all have ended, so that clean-up never overtakes a load. */
async function allSettled<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks)
  return Promise.all(tasks)
}
