import type { Loaded, ThreadContext } from '@consort/workers/host'
import { loadApi } from './api.ts'
import { OnnxEnvironment } from './environment.ts'
import { OnnxInstance, type SharedSession } from './instance.ts'
import { createSession, signatureOf, type OnnxSource } from './session.ts'

let environment: OnnxEnvironment | undefined

export async function load(source: OnnxSource): Promise<Loaded> {
  const { library, cores, gpu, header, settings } = source
  const { api } = (environment ??= new OnnxEnvironment(loadApi(library), cores))
  await environment.shrinker
  const session = await createSession(environment, source)
  const close = () => api.releaseSession(session)
  try {
    const file = signatureOf(api, session)
    // ONNX Runtime fails a run that names an arena which its session lacks.
    const arenas = [settings.usesArena && 'cpu:0', gpu !== undefined && `gpu:${gpu}`]
    const shrinks = arenas.filter((arena) => arena && settings.shrinks.includes(arena.slice(0, 3))).join(';')
    const shared: SharedSession = {
      library,
      handle: String(session),
      file,
      knownShapes: header?.knownShapes ?? [],
      shrinks,
    }
    return { source: shared, file, close, interrupt: (runOptions) => runOptions !== 0n && api.terminate(runOptions) }
  } catch (error) {
    await close()
    throw error
  }
}

export async function trim(): Promise<void> {
  await environment?.trim()
}

export function open(session: SharedSession, thread: ThreadContext): OnnxInstance {
  return new OnnxInstance(session, thread)
}
