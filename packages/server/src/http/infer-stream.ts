// The infer_stream route: the body of infer in, and each response out as an event.
import { encodeInferEvent, OUTSIDE_SEQUENCE, type BinaryOutputs } from '@consort/protocol'
import type { HeldResponse } from '@consort/runtime'
import { inferWithRegions } from '../shared-memory/infer.ts'
import { EventStream } from './event-stream.ts'
import type { Exchange } from './exchange.ts'
import { readRequest } from './infer.ts'
import { receiveBody } from './receive.ts'
import type { Target } from './routes.ts'

export function inferStream(exchange: Exchange, { name, version }: Target): void {
  receiveBody(exchange, (body) => {
    const model = exchange.context.service.model(name, version)
    const request = readRequest(exchange, model, body)
    const reply = new EventStream(exchange, (response) => toEvent(response, request.binaryOutputs))
    reply.running = inferWithRegions(exchange.context, model, request, reply, exchange.request.headers)
  })
}

function toEvent(response: HeldResponse, binaryOutputs: BinaryOutputs): string | undefined {
  return response.flagsOnly && !saysSomething(response.parameters)
    ? undefined
    : encodeInferEvent(response, binaryOutputs)
}

/** An ensemble repeats its request's place in a sequence on every response, which is no news. */
function saysSomething(parameters: HeldResponse['parameters'] = {}): boolean {
  return Object.keys(parameters).some((name) => !Object.hasOwn(OUTSIDE_SEQUENCE, name))
}
