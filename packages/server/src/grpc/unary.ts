// Calls that bring one request.
import { decodeMessage, encodeFrame, grpcSchema } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { MAX_CONTROL_DECODED_BYTES } from '../limits.ts'
import type { Call, Handler, Method } from './call.ts'
import type { Context } from './options.ts'

/** What to do for a call that has its request and is not yet over. */
type Answering = Pick<Handler, 'onDrain' | 'onShutdown' | 'onEnd'>

/** `answer` gets the decoded request. */
export function oneRequest<Request>(typeName: string, answer: (call: Call, request: Request) => Answering): Method {
  const type = grpcSchema().lookupType(typeName)
  return oneMessage((call, bytes) => answer(call, decodeMessage<Request>(type, bytes, MAX_CONTROL_DECODED_BYTES)))
}

/** `answer` gets the message, once the client has said that it is the only one. */
export function oneMessage(answer: (call: Call, bytes: Buffer) => Answering): Method {
  return (call) => {
    const { memory } = call.context.service
    let message: Buffer | undefined
    let answering: Answering | undefined
    const take = () => {
      const taken = message
      message = undefined
      if (taken) memory.refund(taken.length)
      return taken
    }
    call.isPatient = false
    return {
      onMessage(bytes) {
        if (message) throw invalidArgument('the call takes one request, and got a second')
        memory.charge(bytes.length)
        message = bytes
        call.read()
      },
      onHalfClose() {
        const bytes = take()
        if (!bytes) throw invalidArgument('the call takes one request, and got none')
        answering = answer(call, bytes)
      },
      onDrain: () => answering?.onDrain?.(),
      onShutdown: () => answering?.onShutdown?.(),
      onEnd() {
        take()
        answering?.onEnd?.()
      },
    }
  }
}

export type Query<Request> = (context: Context, request: Request) => object | Promise<object>

/** A method that answers the message `${stem}Request` with the fields of `${stem}Response`. */
export function query<Request>(stem: string, read: Query<Request>): Method {
  const responseType = grpcSchema().lookupType(`${stem}Response`)
  const respond = async (call: Call, request: Request) => {
    call.reply(encodeFrame(responseType, await read(call.context, request)))
  }
  return oneRequest<Request>(`${stem}Request`, (call, request) => {
    respond(call, request).catch((error: unknown) => call.finish(call.failureOf(error)))
    return {}
  })
}
