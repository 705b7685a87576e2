import { isLargeRequest } from '@consort/runtime'
import { decodeLoadBody, isRecord } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { loadModel, modelIndex, unloadModel } from '../repository.ts'
import type { Exchange } from './exchange.ts'
import { receiveFields, receiveJson } from './receive.ts'

export function repositoryIndex(exchange: Exchange): void {
  receiveFields(exchange, ({ ready = false }) => {
    if (typeof ready !== 'boolean') throw invalidArgument("'ready' must be a boolean")
    exchange.sendLater(modelIndex(exchange.context, ready))
  })
}

export function repositoryLoad(exchange: Exchange, name: string): void {
  const { context } = exchange
  const load = async (chunks: Buffer[]): Promise<void> => {
    const isLarge = isLargeRequest({ chunks, jsonLength: undefined })
    const parameters = isLarge ? await context.service.codecs.decodeLoad(chunks) : decodeLoadBody(chunks)
    await loadModel(context, name, parameters)
  }
  receiveJson(exchange, (chunks) => exchange.sendLater(load(chunks)))
}

export function repositoryUnload(exchange: Exchange, name: string): void {
  receiveFields(exchange, (body) => {
    const parameters = body.parameters ?? {}
    if (!isRecord(parameters)) throw invalidArgument("'parameters' must be an object")
    exchange.sendLater(unloadModel(exchange.context, name, Object.entries(parameters)))
  })
}
