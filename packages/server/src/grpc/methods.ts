// Which call does what.
import { ConsortError } from '@consort/tensor'
import type { Api } from '../access/apis.ts'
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

interface Entry {
  /** Decides who may call it. */
  readonly api: Api
  readonly method: Method
}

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

const INFERENCE = '/inference.GRPCInferenceService/'

/** Each takes the fields of the message NAMERequest, and gives those of NAMEResponse. */
function queries(api: Api, byName: Readonly<Record<string, Query<never>>>): [string, Entry][] {
  return Object.entries(byName).map(([name, read]) => [
    INFERENCE + name,
    { api, method: query(`inference.${name}`, read) },
  ])
}

const METHODS: ReadonlyMap<string, Entry> = new Map<string, Entry>([
  ...queries('health', {
    ServerLive: ({ service }) => ({ live: service.live }),
    ServerReady: async (context) => ({ ready: await isServerReady(context) }),
  }),
  ...queries('model-ready', { ModelReady: isModelReady }),
  ...queries('metadata', {
    ServerMetadata: serverMetadata,
    ModelMetadata: (context, { name, version }: Target) =>
      modelMetadata(findModel(context, name, version), versionOf(version)),
  }),
  ...queries('model-config', {
    ModelConfig: (context, { name, version }: Target) => ({ config: findModel(context, name, version).config.json }),
  }),
  ...queries('statistics', {
    ModelStatistics: ({ service }, { name, version }: Target) => ({
      model_stats: service.statistics(name || undefined, versionOf(version)),
    }),
  }),
  ...queries('model-repository', REPOSITORY_QUERIES),
  ...queries('shared-memory', SHARED_MEMORY_QUERIES),
  ...queries('trace', { TraceSetting: traceSetting }),
  ...queries('logging', { LogSettings: logSetting }),
  [`${INFERENCE}ModelInfer`, { api: 'inference', method: modelInfer }],
  [`${INFERENCE}ModelStreamInfer`, { api: 'inference', method: (call) => new InferStream(call) }],
  ['/grpc.health.v1.Health/Check', { api: 'health', method: checkHealth }],
  ['/grpc.health.v1.Health/Watch', { api: 'health', method: watchHealth }],
  ['/grpc.reflection.v1.ServerReflection/ServerReflectionInfo', { api: 'reflection', method: reflect }],
  ['/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo', { api: 'reflection', method: reflect }],
])

const UNIMPLEMENTED: Entry = {
  api: 'unknown',
  method({ headers }) {
    throw new ConsortError('UNSUPPORTED', `The server does not implement the method ${headers[':path']}`)
  },
}

export function methodAt(path = ''): Entry {
  return METHODS.get(path) ?? UNIMPLEMENTED
}
