// The tensors of a request as plain values, and plain values as outputs.
import { isUtf8 } from 'node:buffer'
import type { InferRequest, ResponseOutput, RouteInputName, RouteOutputName } from '@consort/protocol'
import { decodeStrings, encodeStrings, invalidArgument, type Shape } from '@consort/tensor'

const MAX_UINT32 = 2 ** 32 - 1

function bytesOf({ inputs }: InferRequest, name: RouteInputName): Buffer | undefined {
  const input = inputs.find((one) => one.name === name)
  return input && Buffer.concat(input.parts)
}

export function textsOf(request: InferRequest, name: RouteInputName): string[] | undefined {
  const bytes = bytesOf(request, name)
  return (
    bytes &&
    decodeStrings(bytes).map((element) => {
      if (!isUtf8(element)) throw invalidArgument(`input '${name}' is not UTF-8`)
      return element.toString()
    })
  )
}

export function flagOf(request: InferRequest, name: RouteInputName): boolean | undefined {
  return bytesOf(request, name)?.some(Boolean)
}

export function textOutput(name: RouteOutputName, text: string): ResponseOutput {
  return { name, datatype: 'BYTES', shape: [1], bytes: encodeStrings([text]) }
}

/** The first element is `count`, and any others are 0. So is a count that the far side did not give. */
export function countOutput(name: RouteOutputName, count: unknown, shape: Shape = [1]): ResponseOutput {
  const counts = new Uint32Array(shape[0]!)
  if (typeof count === 'number' && count >= 0 && count <= MAX_UINT32) counts[0] = count
  return { name, datatype: 'UINT32', shape, bytes: new Uint8Array(counts.buffer) }
}
