// ModelInfer: one request, one response.
import { encodeResponseMessage, fromRequestMessage, type InferRequestMessage } from '@consort/protocol'
import type { InferListener, ServedModel } from '@consort/runtime'
import { checkOneResponse, parseVersion } from '../answers.ts'
import { withHeaders } from '../forwarding.ts'
import type { FrontContext } from '../front.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import type { Call } from './call.ts'
import { headersToForward } from './forwarding.ts'
import { oneRequest } from './unary.ts'

export const modelInfer = oneRequest<InferRequestMessage>('inference.ModelInferRequest', (call, message) => {
  const model = checkOneResponse(findModel(call.context, message.model_name, message.model_version), 'ModelInfer')
  call.compress()
  const request = withHeaders(fromRequestMessage(message), headersToForward(call))
  const running = inferWithRegions(call.context, model, request, replyTo(call), call.headers)
  return { onEnd: () => running.cancel() }
})

export function findModel({ service }: FrontContext, name: string, version: string): ServedModel {
  return service.model(name, versionOf(version))
}

export function versionOf(text: string): number | undefined {
  return text === '' ? undefined : parseVersion(text, 'INVALID_ARG')
}

/** The runtime calls it, so it never throws. */
function replyTo(call: Call): InferListener {
  return {
    onFailure: (failure) => call.finish(failure),
    onResponse(response) {
      try {
        if (call.open) call.reply(encodeResponseMessage(response))
      } catch (error) {
        call.finish(call.failureOf(error))
      }
      response.release()
    },
  }
}
