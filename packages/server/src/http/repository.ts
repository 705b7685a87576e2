import { isRecord, parseJson } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'
import { loadModel, modelIndex, unloadModel } from '../repository.ts'
import type { Exchange } from './exchange.ts'
import { receiveJson } from './receive.ts'

type Fields = Readonly<Record<string, unknown>>

export function repositoryIndex(exchange: Exchange): void {
  answer(exchange, ({ ready = false }) => {
    if (typeof ready !== 'boolean') throw invalidArgument("'ready' must be a boolean")
    return modelIndex(exchange.context, ready)
  })
}

export function repositoryLoad(exchange: Exchange, name: string): void {
  answer(exchange, (body) => loadModel(exchange.context, name, parametersOf(body), fromBase64))
}

export function repositoryUnload(exchange: Exchange, name: string): void {
  answer(exchange, (body) => unloadModel(exchange.context, name, parametersOf(body)))
}

/** The body may be empty, and so is the answer if `act` gives nothing. */
function answer(exchange: Exchange, act: (body: Fields) => Promise<unknown>): void {
  receiveJson(exchange, (chunks) => {
    act(readBody(Buffer.concat(chunks))).then(
      (value) => (value ? exchange.sendJson(value) : exchange.send(200)),
      (error: unknown) => exchange.failWith(error),
    )
  })
}

function readBody(bytes: Buffer): Fields {
  try {
    return bytes.length === 0 ? {} : fieldsOf(parseJson(bytes), 'it')
  } catch (error) {
    throw invalidArgument(`failed to parse the request's JSON: ${messageOf(error)}`)
  }
}

function parametersOf({ parameters }: Fields): [string, unknown][] {
  return Object.entries(fieldsOf(parameters ?? {}, "'parameters'"))
}

function fieldsOf(value: unknown, subject: string): Fields {
  if (isRecord(value)) return value
  throw invalidArgument(`${subject} must be an object`)
}

/** Node's decoder skips what it cannot read. */
function fromBase64(value: unknown): Buffer | undefined {
  return typeof value === 'string' && !/[^\w+/=\s-]/.test(value) ? Buffer.from(value, 'base64') : undefined
}
