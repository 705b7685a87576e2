import { ConsortError } from '@consort/tensor'

/** A client's mistake in one field of an OpenAI request. */
export class FieldError extends ConsortError {
  readonly param: string

  constructor(param: string, message: string, code: 'INVALID_ARG' | 'NOT_FOUND' = 'INVALID_ARG') {
    super(code, message)
    this.param = param
  }
}

/** The body of an answer with that HTTP status, or the last event of a stream that has failed. */
export function openAiError(status: number, message: string, param?: string): object {
  const isUnknownModel = status === 404 && param === 'model'
  const code = isUnknownModel ? 'model_not_found' : status === 401 ? 'invalid_api_key' : null
  const type = status >= 500 ? 'server_error' : 'invalid_request_error'
  return { error: { message, type, param: param ?? null, code } }
}

/** For a model whose outputs break the contract of its route. */
export function badOutput(name: string, problem: string): ConsortError {
  return new ConsortError('INTERNAL', `the model's '${name}' ${problem}`)
}
