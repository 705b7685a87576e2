// A request to a server that was started with --debug-tensors.
import { EXPLAIN, type InferRequest } from '@consort/protocol'
import type { Span } from '@consort/scheduler'
import { Exchange, type ModelGateway } from '../exchange.ts'
import type { LoadedVersion } from '../model-version.ts'
import type { Cancellable, InferListener } from '../service.ts'
import { ExplainedSpan } from './explained-span.ts'
import { explaining } from './explaining.ts'
import { exposed } from './exposed.ts'

/** `traced` is the request's span in a trace, if it has one. */
export function inferForDebugging(
  gateway: ModelGateway,
  loaded: LoadedVersion,
  request: InferRequest,
  listener: InferListener,
  traced: Span | undefined,
): Cancellable {
  const { versions } = gateway.tracing
  const { outputs } = loaded.servable.config
  const isOrdinary = request.outputs.every((asked) => outputs.some(({ name }) => name === asked.name))
  const target = isOrdinary ? loaded : exposed(loaded, versions)

  const { [EXPLAIN]: explain, ...parameters } = request.parameters
  if (explain !== true) return new Exchange(gateway, target, request, listener).start(request, traced)
  const span = ExplainedSpan.ofRequest(gateway, target.servable, traced)
  // Neither models nor the response cache see the parameter, so what is explained is the request as it would have been.
  const plain = { ...request, parameters }
  return new Exchange(gateway, target, plain, explaining(listener, span)).start(plain, span)
}
