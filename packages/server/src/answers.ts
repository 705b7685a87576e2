// What both fronts say in the same way.
import type { ModelMetadata, ServerMetadata } from '@consort/protocol'
import type { ServedModel } from '@consort/runtime'
import { ConsortError } from '@consort/tensor'
import type { FrontContext } from './front.ts'

const EXTENSIONS = [
  'classification',
  'sequence',
  'model_repository',
  'model_repository(unload_dependents)',
  'schedule_policy',
  'model_configuration',
  'system_shared_memory',
  'cuda_shared_memory',
  'binary_tensor_data',
  'parameters',
  'statistics',
  'trace',
  'logging',
]

export function serverMetadata({ options }: FrontContext): ServerMetadata {
  return { name: options.serverName, version: options.serverVersion, extensions: EXTENSIONS }
}

/** A question about one version lists that version alone. */
export function modelMetadata(model: ServedModel, version: number | undefined): ModelMetadata {
  const metadata = model.metadata()
  return version === undefined ? metadata : { ...metadata, versions: [String(version)] }
}

export async function isServerReady({ service, options }: FrontContext): Promise<boolean> {
  return service.live && !service.draining && (!options.strictReadiness || service.allModelsReady())
}

/** Text that is no version makes a path that does not exist, but a field that is wrong. */
export function parseVersion(text: string, code: 'NOT_FOUND' | 'INVALID_ARG' = 'NOT_FOUND'): number {
  if (/^\d{1,20}$/.test(text)) return Number(text)
  throw new ConsortError(code, `there is no model version '${text}': a version is a whole number`)
}

/** For a kind of call that has room for one response. */
export function checkOneResponse(model: ServedModel, kind: string): ServedModel {
  const { decoupled, name } = model.config
  if (!decoupled) return model
  throw new ConsortError(
    'UNSUPPORTED',
    `${kind} doesn't support models with decoupled transaction policy, and '${name}' has one`,
  )
}
