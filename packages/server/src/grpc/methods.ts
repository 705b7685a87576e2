// Which call does what.
import { ConsortError } from '@consort/tensor'
import { isServerReady, modelMetadata, serverMetadata } from '../answers.ts'
import type { Method } from './call.ts'
import { checkHealth, watchHealth } from './health.ts'
import { findModel, modelInfer, versionOf } from './infer.ts'
import { reflect } from './reflection.ts'
import { logSetting, traceSetting } from './settings.ts'
import { SHARED_MEMORY_QUERIES } from './shared-memory.ts'
import { REPOSITORY_QUERIES } from './repository.ts'
import { InferStream } from './stream.ts'
import { query, type Query } from './unary.ts'

interface Target {
  readonly name: string
  readonly version: string
}

const isModelReady: Query<Target> = async (context, { name, version }) => {
  const number = versionOf(version)
  try {
    return { ready: await context.service.model(name, number).isReady() }
  } catch (error) {
    // A model that failed to load, or is not loaded, is known and not ready.
    if (error instanceof ConsortError && error.code === 'UNAVAILABLE') return { ready: false }
    if (await context.service.control.knows(name)) return { ready: false }
    throw error
  }
}

/** Each takes the fields of the message NAMERequest, and gives those of NAMEResponse. */
const QUERIES: Readonly<Record<string, Query<never>>> = {
  ServerLive: ({ service }) => ({ live: service.live }),
  ServerReady: async (context) => ({ ready: await isServerReady(context) }),
  ServerMetadata: serverMetadata,
  ModelReady: isModelReady,
  ModelMetadata: (context, { name, version }: Target) =>
    modelMetadata(findModel(context, name, version), versionOf(version)),
  ModelConfig: (context, { name, version }: Target) => ({ config: findModel(context, name, version).config.json }),
  ModelStatistics: ({ service }, { name, version }: Target) => ({
    model_stats: service.statistics(name || undefined, versionOf(version)),
  }),
  ...REPOSITORY_QUERIES,
  ...SHARED_MEMORY_QUERIES,
  TraceSetting: traceSetting,
  LogSettings: logSetting,
}

const INFERENCE = '/inference.GRPCInferenceService/'

const METHODS: ReadonlyMap<string, Method> = new Map<string, Method>([
  ...Object.entries(QUERIES).map(([name, read]) => [INFERENCE + name, query(`inference.${name}`, read)] as const),
  [`${INFERENCE}ModelInfer`, modelInfer],
  [`${INFERENCE}ModelStreamInfer`, (call) => new InferStream(call)],
  ['/grpc.health.v1.Health/Check', checkHealth],
  ['/grpc.health.v1.Health/Watch', watchHealth],
  ['/grpc.reflection.v1.ServerReflection/ServerReflectionInfo', reflect],
  ['/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo', reflect],
])

const unimplemented: Method = ({ headers }) => {
  throw new ConsortError('UNSUPPORTED', `The server does not implement the method ${headers[':path']}`)
}

export function methodAt(path = ''): Method {
  return METHODS.get(path) ?? unimplemented
}
