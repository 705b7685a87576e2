// ModelInfer, which has one request and one response, and what ModelStreamInfer shares with it.
import { decodeRequestMessage, encodeResponseMessage, type DecodedRequestMessage } from '@consort/protocol'
import { isLargeMessage, releaseStored, ResponseTransform } from '@consort/runtime'
import type { Cancellable, ServedModel, TransformedListener } from '@consort/runtime'
import { ConsortError, type Failure } from '@consort/tensor'
import { checkOneResponse, parseVersion } from '../answers.ts'
import { withHeaders } from '../forwarding.ts'
import type { FrontContext } from '../front.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import type { Call } from './call.ts'
import { headersToForward } from './forwarding.ts'
import { oneMessage } from './unary.ts'

export const modelInfer = oneMessage((call, bytes) => {
  const { context } = call
  let running: Cancellable | undefined
  const start = (message: DecodedRequestMessage): void => {
    const model = checkOneResponse(findModel(context, message.model_name, message.model_version), 'ModelInfer')
    if (!message.request) throw new ConsortError(message.failure.code, message.failure.message)
    call.compress()
    const request = withHeaders(message.request, headersToForward(call))
    const reply = new ResponseTransform(replyTo(call), (response) => context.service.codecs.largeFrame(response))
    running = reply.running = inferWithRegions(context, model, request, reply, call.headers)
  }
  decodeRequest(call, bytes, start, (failure) => failure && call.finish(failure))
  return { onEnd: () => running?.cancel() }
})

/** Calls `start` and then `done`, later if the message is large. `done` hears what either step threw, and must not throw. */
export function decodeRequest(
  call: Call,
  bytes: Buffer,
  start: (message: DecodedRequestMessage) => void,
  done: (failure?: Failure) => void,
): void {
  const finish = (decode: () => DecodedRequestMessage): void => {
    let message: DecodedRequestMessage | undefined
    let failure: Failure | undefined
    try {
      message = decode()
      if (call.open) start(message)
    } catch (error) {
      failure = call.failureOf(error)
    }
    releaseStored(message?.request)
    done(failure)
  }
  if (!isLargeMessage(bytes)) return finish(() => decodeRequestMessage(bytes))
  call.context.service.codecs
    .decodeMessage(bytes, () => call.open)
    .then(
      (message) => finish(() => message),
      (error: unknown) => done(call.failureOf(error)),
    )
}

export function findModel({ service }: FrontContext, name: string, version: string): ServedModel {
  return service.model(name, versionOf(version))
}

export function versionOf(text: string): number | undefined {
  return text === '' ? undefined : parseVersion(text, 'INVALID_ARG')
}

/** The runtime calls it, so it never throws. */
function replyTo(call: Call): TransformedListener<Buffer | undefined> {
  return {
    onFailure: (failure) => call.finish(failure),
    onResponse(response, _final, frame) {
      try {
        if (call.open) call.reply(frame ?? encodeResponseMessage(response))
      } catch (error) {
        call.finish(call.failureOf(error))
      }
      response.release()
    },
  }
}
