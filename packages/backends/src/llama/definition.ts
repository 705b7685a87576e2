import { open } from 'node:fs/promises'
import { basename } from 'node:path'
import { Parameters } from '@consort/config'
import { hostModule, hostProgram } from '@consort/workers'
import { cudaRuntime } from '../cuda/runtime.ts'
import type { BackendDefinition, ModelSource } from '../definition.ts'
import type { Device } from '../devices/device.ts'
import { completeConfig } from '../generation/signature.ts'
import { PinnedFiles } from '../pinned-files.ts'
import { LoadProblem } from '../problem.ts'
import { scriptReplica } from '../scripts.ts'
import { checkConfig, readSettings, type Settings } from './config.ts'
import type { EngineSource } from './engine.ts'
import { findLlamaEngine, LLAMA_FIX } from './location.ts'

export const LLAMA: BackendDefinition = {
  name: 'llama',
  files: ['model.gguf'],
  isGuessed: true,
  devices: 'any',
  cpuInstances: 1,
  complete: completeConfig,
  check: checkConfig,
  async inspect(model) {
    await checkMagic(model.path)
    return { runsBatches: false, findLack: async () => findLack(model) }
  },
  createLoader: ({ workers, cores }) => ({
    async open(model) {
      const { draft, path, instances, signal } = model
      await checkMagic(path)
      const lack = findLack(model)
      if (lack) throw lack
      const engine = findLlamaEngine()!
      const settings = readSettings(new Parameters(draft.source.message.parameters))
      const pinned = new PinnedFiles()
      const specs = instances.map((instance) => {
        const { name, device, mayUseCpu = false } = instance
        const source = async (): Promise<EngineSource> => ({
          engine,
          settings,
          path: await pinned.locate(path),
          cores,
          instanceCount: instances.length,
          device: device.kind === 'cpu' ? 'cpu' : mayUseCpu ? 'gpu or cpu' : 'gpu',
        })
        // libuv's threads decode and sample in turn, and a step is quicker with no more of them than cores.
        const env = { UV_THREADPOOL_SIZE: String(Math.max(cores, 2)), ...environmentFor(device, settings) }
        const program = hostProgram({ model: draft.name, instance: name }, env)
        return { ...scriptReplica(model, instance, undefined), source, program, module: hostModule('llama') }
      })
      const replicas = await workers.open(draft.name, specs, signal).catch((error: unknown) => {
        pinned.close()
        throw error
      })
      return {
        ...replicas,
        // Requests beyond the slots stay in the model's queue, where its limits and timeouts apply.
        start: (config, warmups) => replicas.start(config, warmups, { concurrency: settings.slots, timeoutMs: 0 }),
        close: () => replicas.close().finally(() => pinned.close()),
      }
    },
  }),
}

function findLack({ draft, instances }: ModelSource): LoadProblem | undefined {
  const engine = findLlamaEngine()
  if (!engine) {
    return new LoadProblem("backend 'llama' needs llama.cpp, which is not installed", draft.backendField, LLAMA_FIX)
  }
  if (engine.hasCuda || instances.every(({ device, mayUseCpu }) => device.kind === 'cpu' || mayUseCpu)) return undefined
  const message = "it is to run on a GPU, but llama.cpp's build for CUDA is not installed"
  return new LoadProblem(message, ['instance_group'], 'run `consort install-llama --build cuda`')
}

async function checkMagic(path: string): Promise<void> {
  const file = await open(path)
  const { buffer } = await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close())
  if (buffer.toString('latin1') !== 'GGUF') throw new Error(`${basename(path)} is not a GGUF file`)
}

function environmentFor(device: Device, { isBatchInvariant }: Settings): NodeJS.ProcessEnv {
  // For K-quants, llama.cpp has a further kernel for larger batches, which rounds differently.
  if (device.kind === 'cpu') return isBatchInvariant ? { GGML_CPU_TILED_MM: '0' } : {}
  // llama.cpp spreads a model over every GPU that it sees, so an instance is shown only its own.
  const id = process.env.CUDA_VISIBLE_DEVICES?.split(',')[device.id] ?? String(device.id)
  return { ...cudaRuntime()?.env, CUDA_VISIBLE_DEVICES: id }
}
