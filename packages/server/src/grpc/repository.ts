import { ConsortError } from '@consort/tensor'
import { loadModel, modelIndex, unloadModel } from '../repository.ts'
import type { Query } from './unary.ts'

interface Request {
  readonly repository_name: string
  readonly ready: boolean
  readonly model_name: string
  readonly parameters: Readonly<Record<string, Readonly<Record<string, unknown>> & { parameter_choice: string }>>
}

export const REPOSITORY_QUERIES: Readonly<Record<string, Query<Request>>> = {
  RepositoryIndex: async (context, request) => ({ models: await modelIndex(context, checked(request).ready) }),
  async RepositoryModelLoad(context, request) {
    await loadModel(context, checked(request).model_name, parametersOf(request))
    return {}
  },
  async RepositoryModelUnload(context, request) {
    await unloadModel(context, checked(request).model_name, parametersOf(request))
    return {}
  },
}

function checked(request: Request): Request {
  if (request.repository_name === '') return request
  throw new ConsortError('UNSUPPORTED', "'repository_name' specification is not supported")
}

function parametersOf({ parameters }: Request): [string, unknown][] {
  return Object.entries(parameters).map(([key, value]) => [key, value?.[value.parameter_choice]])
}
