import { usingGpuLater, type Loaded, type ThreadContext } from '@consort/workers/host'
import { loadApi, type Api, type Pointer } from './api.ts'
import type { SharedGpuSession, SharedSession } from './bound-session.ts'
import { CpuInstance } from './cpu-instance.ts'
import { ARENA_ALLOCATOR, OnnxEnvironment } from './environment.ts'
import { GpuInstance } from './gpu-instance.ts'
import { createSession, signatureOf, type OnnxSource } from './session.ts'

let environment: OnnxEnvironment | undefined

export async function load(source: OnnxSource): Promise<Loaded> {
  const { library, cores, gpu, header, settings } = source
  const { api } = (environment ??= new OnnxEnvironment(loadApi(library), cores))
  await environment.shrinker
  const { session, capturesGraphs } = await usingGpuLater(() => createSession(environment!, source))
  let onGpu: SharedGpuSession | undefined
  const close = async (): Promise<void> => {
    // The session's memory goes with the last of the two, and freeing it can take long.
    if (onGpu) api.releaseAllocator(BigInt(onGpu.allocator))
    if (onGpu) api.releaseMemoryInfo(BigInt(onGpu.memoryInfo))
    await usingGpuLater(() => api.releaseSession(session))
  }
  try {
    const file = signatureOf(api, session)
    if (gpu !== undefined) onGpu = describeOnGpu(api, session, source, capturesGraphs)
    // ONNX Runtime fails a run that names an arena which its session lacks, and a graph goes on using freed memory.
    const arenas = [settings.usesArena && 'cpu:0', gpu !== undefined && !capturesGraphs && `gpu:${gpu}`]
    const shrinks = arenas.filter((arena) => arena && settings.shrinks.includes(arena.slice(0, 3))).join(';')
    const knownShapes = header?.knownShapes ?? []
    const shared: SharedSession = { library, handle: String(session), file, knownShapes, shrinks, gpu: onGpu }
    // A capture that is stopped halfway would leave its stream unusable.
    const interrupt = (runOptions: Pointer) => runOptions !== 0n && !capturesGraphs && api.terminate(runOptions)
    return { source: shared, file, close, interrupt }
  } catch (error) {
    await close()
    throw error
  }
}

function describeOnGpu(api: Api, session: Pointer, source: OnnxSource, capturesGraphs: boolean): SharedGpuSession {
  const memoryInfo = api.createMemoryInfo('Cuda', ARENA_ALLOCATOR, source.gpu, 0)
  return {
    id: source.gpu!,
    allocator: String(api.createAllocator(session, memoryInfo)),
    memoryInfo: String(memoryInfo),
    hasConvolutions: source.header?.hasConvolutions ?? false,
    graphSizes: capturesGraphs ? source.settings.graphSizes : undefined,
  }
}

export async function trim(): Promise<void> {
  await environment?.trim()
}

export function open(session: SharedSession, thread: ThreadContext): CpuInstance | GpuInstance {
  return session.gpu ? new GpuInstance(session, thread) : new CpuInstance(session, thread)
}
