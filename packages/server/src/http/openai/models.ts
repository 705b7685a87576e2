// Which model a request means, and the routes that list the models.
import { FieldError, type OpenAiRoute } from '@consort/protocol'
import type { InferenceService, ServedModel } from '@consort/runtime'
import { toFailure } from '@consort/tensor'

const nameOf = ({ config }: ServedModel): string => config.name
const quoted = (models: readonly ServedModel[]): string => models.map((model) => `'${nameOf(model)}'`).join(', ')

/** Without an id, it is the only model that serves the route. Throws unless there is exactly one that fits. */
export function modelFor(service: InferenceService, id: string | undefined, route: OpenAiRoute): ServedModel {
  if (id === undefined) {
    const models = service.models().filter(({ config }) => config.openai?.routes.includes(route))
    if (models.length === 1) return models[0]!
    throw new FieldError('model', `'model' is missing, and ${models.length} models serve the route '${route}'`)
  }
  const model = resolve(service, id)
  if (model.config.openai?.routes.includes(route)) return model
  const fix = `a model joins it with openai { routes: "${route}" } in its config`
  throw new FieldError('model', `model '${nameOf(model)}' does not serve the route '${route}'; ${fix}`)
}

export function listModels(service: InferenceService): object {
  const ids = service.models().flatMap(({ config: { name, openai } }) => (openai ? [name, ...openai.aliases] : []))
  const data = [...new Set(ids)].sort().flatMap((id) => {
    try {
      return describeModel(service, id)
    } catch {
      // An alias that no request can use is left out.
      return []
    }
  })
  return { object: 'list', data }
}

export function describeModel(service: InferenceService, id: string): object {
  const { openai } = resolve(service, id).config
  if (!openai) throw new FieldError('model', `model '${id}' has no 'openai' in its config`, 'NOT_FOUND')
  const created = Math.floor(performance.timeOrigin / 1000)
  return { id, object: 'model', created, owned_by: 'consort', routes: openai.routes }
}

/** A model's own name wins over an alias, even while that model is loading or has failed to. */
function resolve(service: InferenceService, id: string): ServedModel {
  try {
    return service.model(id)
  } catch (error) {
    if (toFailure(error).code !== 'NOT_FOUND') throw error
  }
  const models = service.models().filter(({ config }) => config.openai?.aliases.includes(id))
  if (models.length === 1) return models[0]!
  if (models.length > 1)
    throw new FieldError('model', `'${id}' is an alias of each of ${quoted(models)}; name one of those`)
  throw new FieldError('model', `there is no model '${id}'; GET /v1/models lists those that are loaded`, 'NOT_FOUND')
}
