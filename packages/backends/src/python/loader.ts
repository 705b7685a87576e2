import type { MetricFamily } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import type { Program } from '@consort/workers'
import type { BackendDefinition, Loader, LoaderContext, ModelLoad, ModelSource, OpenModel } from '../definition.ts'
import type { PlacedInstance } from '../devices/placement.ts'
import { parameterProblem } from '../problem.ts'
import { executionSettings, scriptReplica } from '../scripts.ts'
import { CustomMetrics } from './custom-metrics.ts'
import { PythonEnvironments, type Interpreter } from './environment.ts'
import { wantsGpuTensors } from './gpu-tensors.ts'
import { findMissing, type Requirement } from './requirements.ts'
import { PYTHON_SCRIPT } from './script.ts'
import { pythonServices } from './services.ts'

/** By default glibc hands each freed array back to the kernel, and the next request pays a fault for every page. */
const KEEP_FREED_MEMORY = { MALLOC_MMAP_THRESHOLD_: String(32 * 2 ** 20), MALLOC_TRIM_THRESHOLD_: String(64 * 2 ** 20) }

/** A backend whose models run in Python processes. They all share one loader. */
export interface PythonBackend extends BackendDefinition {
  /** The `model.py` that serves all its models. Undefined if each has its own. */
  readonly script?: string
  /** What its script imports for this model. */
  requirements?(model: ModelSource): readonly Requirement[]
  /** JSON for its class's `open_file(path, settings)`, which precedes `initialize` and may return a `FileSignature`. */
  settings?(model: ModelSource, instance: PlacedInstance): object
  /** Whether an instance gets its inputs on a GPU, whatever the model's parameters say. */
  takesGpuTensors?(instance: PlacedInstance): boolean
  /** Variables that its framework reads as it is imported. The user's own win. */
  environment?(threads: number, instance: PlacedInstance): NodeJS.ProcessEnv
}

export class PythonLoader implements Loader {
  readonly #context: LoaderContext
  readonly #environments: PythonEnvironments
  readonly #metrics = new CustomMetrics()

  constructor(context: LoaderContext) {
    this.#context = context
    this.#environments = new PythonEnvironments(context.python, context.log)
  }

  async open(model: ModelLoad): Promise<OpenModel> {
    const { draft, directory, instances, signal } = model
    const { name, parameters } = draft
    const { workers } = this.#context
    const setting = parameters.EXECUTION_ENV_PATH
    const interpreter = await this.#environments.resolve(setting, directory).catch((error: unknown) => {
      throw setting === undefined
        ? error
        : parameterProblem('EXECUTION_ENV_PATH', `cannot be used: ${messageOf(error)}`)
    })
    const backend = draft.source.rules as PythonBackend
    const missing = await findMissing(interpreter, backend.requirements?.(model) ?? [], draft)
    if (missing) throw missing
    const threads = Math.max(Math.floor(this.#context.cores / instances.length), 1)

    const specs = instances.map((instance) => {
      const env = { ...backend.environment?.(threads, instance), ...interpreter.env }
      const program = this.#program({ command: interpreter.command, env }, name, instance)
      const takesGpuTensors = backend.takesGpuTensors?.(instance) ?? wantsGpuTensors(draft.source.message)
      const replica = scriptReplica(model, instance, {
        ...sourceOf(model, instance),
        script: backend.script,
        settings: backend.settings?.(model, instance),
        takesGpuTensors,
      })
      const gpus = takesGpuTensors ? this.#gpusOf(instance) : []
      // Triton does not hold a Python model's outputs to its config, and real repositories lean on that.
      return {
        ...replica,
        program,
        gpus,
        module: '',
        isLenient: true,
        takesWholeBatches: backend.joinsBatches ?? false,
      }
    })
    const replicas = await workers.open(name, specs, signal)
    if (replicas.isBlocking && executionSettings(draft).concurrency > 1) {
      await replicas.close()
      throw parameterProblem('max_concurrent_executions', 'is above 1, which takes an `async def execute`')
    }
    // Triton does not await a decoupled model's `async def execute`.
    const start: OpenModel['start'] = (config, warmups) =>
      replicas.start(config, warmups, executionSettings(draft, config.decoupled && !replicas.isBlocking))
    return { ...replicas, start }
  }

  metrics(): MetricFamily[] {
    return this.#metrics.read()
  }

  stop(): Promise<void> {
    return this.#environments.close()
  }

  /** As on Triton, an instance that was given no GPU gets each input where it is. */
  #gpusOf({ device }: PlacedInstance): number[] {
    return device.kind === 'gpu' ? [device.id] : [...(this.#context.gpus?.usages.keys() ?? [])]
  }

  #program({ command, env }: Interpreter, model: string, instance: PlacedInstance): Program {
    return {
      command,
      args: ['-u', PYTHON_SCRIPT],
      env: { ...KEEP_FREED_MEMORY, ...env },
      isNodeHost: false,
      logFields: { model, instance: instance.name },
      services: () => pythonServices(model, this.#context.control, this.#metrics),
    }
  }
}

/** `config` is for `auto_complete_config`, and `args` for `initialize`. */
function sourceOf({ draft, version, directory, path, incomplete }: ModelLoad, { name, kind, device }: PlacedInstance) {
  const args = {
    model_name: draft.name,
    model_version: String(version),
    model_repository: directory,
    model_instance_name: name,
    model_instance_kind: kind,
    model_instance_device_id: String(device.kind === 'gpu' ? device.id : 0),
  }
  return { path, config: incomplete, args }
}
