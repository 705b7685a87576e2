// What an ONNX file says of itself, read without ONNX Runtime. Nodes and weights are stepped over, and never read.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import type { FileSignature } from '@consort/config'
import { toFileTensor, type ValueInfo } from './binding.ts'

export interface OnnxHeader extends FileSignature {
  /** The files that hold its weights, relative to its folder. */
  readonly weightFiles: readonly string[]
}

/** A number's `value`, or where the bytes of a string or message lie. */
interface Field {
  readonly id: number
  readonly value: number
  readonly start: number
  readonly end: number
}

const MODEL = { graph: 7 }
const GRAPH = { initializer: 5, input: 11, output: 12 }
const TENSOR = { name: 8, externalData: 13 }
const ENTRY = { key: 1, value: 2 }
const VALUE = { name: 1, type: 2 }
const TYPE = { tensor: 1 }
const TENSOR_TYPE = { elementType: 1, shape: 2 }
const SHAPE = { axis: 1 }
const AXIS = { size: 1 }

const [VARINT, FIXED_64, SIZED, FIXED_32] = [0, 1, 2, 5]
const WINDOW_BYTES = 2 ** 14
const LONGEST_VARINT_BYTES = 10

/** Undefined for a file in ONNX Runtime's own format. Throws if it is no model at all. */
export function readOnnxHeader(path: string): OnnxHeader | undefined {
  const descriptor = openSync(path, 'r')
  try {
    const file = new ProtobufFile(descriptor, path)
    if (file.whole.end >= 8 && file.text({ start: 4, end: 8 }) === 'ORTM') return undefined
    const graph = file.find(file.whole, MODEL.graph)
    if (!graph) throw file.malformed('it has no graph')
    return readGraph(file, graph)
  } finally {
    closeSync(descriptor)
  }
}

function readGraph(file: ProtobufFile, graph: Field): OnnxHeader {
  const initializers = file.all(graph, GRAPH.initializer)
  const constants = new Set(initializers.map((tensor) => file.text(file.find(tensor, TENSOR.name))))
  const locations = initializers
    .flatMap((tensor) => file.all(tensor, TENSOR.externalData))
    .filter((entry) => file.text(file.find(entry, ENTRY.key)) === 'location')
    .map((entry) => file.text(file.find(entry, ENTRY.value)))
  const values = (id: number) => file.all(graph, id).map((value) => readValue(file, value))
  // Older exporters list the weights among the inputs.
  const inputs = values(GRAPH.input).filter(({ name }) => !constants.has(name))
  return {
    inputs: inputs.map(toFileTensor),
    outputs: values(GRAPH.output).map(toFileTensor),
    weightFiles: [...new Set(locations)],
  }
}

function readValue(file: ProtobufFile, value: Field): ValueInfo {
  const tensor = file.find(file.find(value, VALUE.type), TYPE.tensor)
  const shape = file.find(tensor, TENSOR_TYPE.shape)
  const sizeOf = (axis: Field) => {
    const size = file.find(axis, AXIS.size)?.value ?? -1
    // A negative size is written as a huge one.
    return Number.isSafeInteger(size) ? size : -1
  }
  return {
    name: file.text(file.find(value, VALUE.name)),
    isTensor: tensor !== undefined,
    type: file.find(tensor, TENSOR_TYPE.elementType)?.value ?? 0,
    shape: shape && file.all(shape, SHAPE.axis).map(sizeOf),
  }
}

type Span = Pick<Field, 'start' | 'end'>

/** protobufjs reads only what is in memory, so this walks a file's fields through a small window. */
class ProtobufFile {
  readonly whole: Span
  readonly #descriptor: number
  readonly #path: string
  readonly #window = Buffer.alloc(WINDOW_BYTES)
  #windowStart = -Infinity

  constructor(descriptor: number, path: string) {
    this.#descriptor = descriptor
    this.#path = path
    this.whole = { start: 0, end: fstatSync(descriptor).size }
  }

  all(message: Span, id: number): Field[] {
    const fields: Field[] = []
    for (let at = message.start; at < message.end;) {
      const field = this.#fieldAt(at)
      if (field.end > message.end) throw this.malformed('it is cut short or corrupt')
      if (field.id === id) fields.push(field)
      at = field.end
    }
    return fields
  }

  find(message: Span | undefined, id: number): Field | undefined {
    return message && this.all(message, id).at(-1)
  }

  text({ start, end }: Span = { start: 0, end: 0 }): string {
    const bytes = Buffer.alloc(Math.min(end - start, WINDOW_BYTES))
    readSync(this.#descriptor, bytes, 0, bytes.length, start)
    return bytes.toString()
  }

  malformed(why: string): Error {
    return new Error(`${this.#path} is not an ONNX model: ${why}`)
  }

  #fieldAt(at: number): Field {
    const [tag, afterTag] = this.#varintAt(at)
    const [id, kind] = [Math.floor(tag / 8), tag % 8]
    if (id === 0 || ![VARINT, FIXED_64, SIZED, FIXED_32].includes(kind)) throw this.malformed('it is not protobuf')
    if (kind === FIXED_64 || kind === FIXED_32) {
      const end = afterTag + (kind === FIXED_64 ? 8 : 4)
      return { id, value: 0, start: end, end }
    }
    const [value, start] = this.#varintAt(afterTag)
    return { id, value, start, end: kind === SIZED ? start + value : start }
  }

  #varintAt(at: number): [value: number, end: number] {
    if (at < this.#windowStart || at + LONGEST_VARINT_BYTES > this.#windowStart + WINDOW_BYTES) {
      this.#window.fill(0, readSync(this.#descriptor, this.#window, 0, WINDOW_BYTES, at))
      this.#windowStart = at
    }
    for (let value = 0, length = 0; length < LONGEST_VARINT_BYTES; length++) {
      const byte = this.#window[at - this.#windowStart + length]!
      value += (byte & 0x7f) * 128 ** length
      if (byte < 0x80) return [value, at + length + 1]
    }
    throw this.malformed('it is not protobuf')
  }
}
