// NumPy's file of one array. The packages for it leave out strings, byte order or Fortran order.
import { bytesOf, DATA_TYPES, elementBytes, elementCount, invalidArgument, isShape, viewAs } from '@consort/tensor'
import type { NumericType, Shape, Tensor } from '@consort/tensor'
import { elementsOf } from './elements.ts'

const MAGIC = Buffer.from('\x93NUMPY', 'latin1')
const HEADER_ALIGNMENT = 64
const KINDS = { BOOL: 'b', UINT: 'u', INT: 'i', FP: 'f' } as Readonly<Record<string, string>>
const NUMERIC = DATA_TYPES.filter((type): type is NumericType => type !== 'BYTES' && type !== 'BF16')

function codeOf(datatype: NumericType): string {
  return `${KINDS[datatype.replace(/\d+/, '')]}${elementBytes(datatype)}`
}

export function isNpy(file: Buffer): boolean {
  return MAGIC.equals(file.subarray(0, MAGIC.length))
}

/** `subject` names the file in errors. */
export function decodeNpy(subject: string, file: Buffer): Tensor {
  const { descr, isFortran, shape, body } = readHeader(subject, file)
  const [, order, kind, digits] = /^([<>|=]?)([a-zA-Z])(\d*)$/.exec(descr) ?? []
  if (kind === 'O') throw invalidArgument(`${subject} holds pickled objects, which are never read; save a plain dtype`)
  const datatype = NUMERIC.find((type) => codeOf(type) === `${kind}${digits}`)
  if (!datatype && kind !== 'S' && kind !== 'U') {
    throw invalidArgument(`${subject} has the dtype ${descr}, for which there is no tensor type`)
  }
  const itemBytes = Number(digits) * (kind === 'U' ? 4 : 1)
  const count = elementCount(shape)
  if (body.length !== count * itemBytes || (itemBytes === 0 && count > file.length)) {
    throw invalidArgument(`${subject} has ${body.length} bytes of data, which are not ${count} elements of ${descr}`)
  }

  // Always a copy, so it is aligned.
  const bytes = Buffer.alloc(body.length)
  if (isFortran) transpose(body, bytes, shape, itemBytes)
  else body.copy(bytes)
  const wordBytes = datatype ? itemBytes : kind === 'U' ? 4 : 1
  if (order === '>' && wordBytes > 1) bytes[`swap${(wordBytes * 8) as 16 | 32 | 64}`]()
  if (datatype) return { datatype, shape, data: viewAs(datatype, bytes) } as Tensor

  const data = Array.from({ length: count }, (_, index) => {
    const item = bytes.subarray(index * itemBytes, (index + 1) * itemBytes)
    const length = item.findLastIndex((byte) => byte !== 0) + 1
    return kind === 'S' ? item.subarray(0, length) : fromUtf32(subject, item, length)
  })
  return { datatype: 'BYTES', shape, data }
}

/** NumPy has no BF16, so that is widened to FP32. BYTES become S strings, from which NumPy drops final zero bytes. */
export function encodeNpy(tensor: Tensor): Buffer {
  const { shape } = tensor
  if (tensor.datatype === 'BF16') return withHeader('<f4', shape, bytesOf(elementsOf(tensor) as Float32Array))
  if (tensor.datatype !== 'BYTES') return withHeader(`<${codeOf(tensor.datatype)}`, shape, bytesOf(tensor.data))
  const width = tensor.data.reduce((most, { length }) => Math.max(most, length), 1)
  const body = Buffer.alloc(width * tensor.data.length)
  tensor.data.forEach((element, index) => body.set(element, index * width))
  return withHeader(`|S${width}`, shape, body)
}

function withHeader(descr: string, shape: Shape, body: Uint8Array): Buffer {
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join(' ')})}`
  const start = Buffer.from([...MAGIC, 1, 0, 0, 0])
  const length = Math.ceil((start.length + fields.length + 1) / HEADER_ALIGNMENT) * HEADER_ALIGNMENT - start.length
  start.writeUInt16LE(length, MAGIC.length + 2)
  return Buffer.concat([start, Buffer.from(`${fields.padEnd(length - 1)}\n`), body])
}

function readHeader(subject: string, file: Buffer) {
  if (!isNpy(file) || file.length < 12) throw invalidArgument(`${subject} is not a .npy file`)
  const version = file[MAGIC.length]!
  if (version < 1 || version > 3) throw invalidArgument(`${subject} is .npy version ${version}, not 1, 2 or 3`)
  const [start, length] = version === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)]
  const header = file.subarray(start, start + length).toString()
  if (/['"]descr['"]:\s*\[/.test(header)) throw invalidArgument(`${subject} holds records; save one field of them`)
  const descr = /['"]descr['"]:\s*['"]([^'"]*)/.exec(header)?.[1]
  const order = /['"]fortran_order['"]:\s*(True|False)/.exec(header)?.[1]
  const sizes = /['"]shape['"]:\s*\(([\d\sL,]*)\)/.exec(header)?.[1]
  if (!descr || !order || sizes === undefined) throw invalidArgument(`${subject} has a damaged .npy header`)
  const shape = (sizes.match(/\d+/g) ?? []).map(Number)
  if (!isShape(shape)) throw invalidArgument(`${subject} has a size above 2^53 - 1 in its shape`)
  return { descr, isFortran: order === 'True', shape, body: file.subarray(start + length) }
}

/** From the first axis varying fastest to the last. */
function transpose(source: Buffer, target: Buffer, shape: Shape, itemBytes: number): void {
  for (let index = 0; index * itemBytes < source.length; index++) {
    let place = 0
    let rest = index
    for (const size of shape) {
      place = place * size + (rest % size)
      rest = Math.floor(rest / size)
    }
    for (let byte = 0; byte < itemBytes; byte++) target[place * itemBytes + byte] = source[index * itemBytes + byte]!
  }
}

function fromUtf32(subject: string, item: Buffer, length: number): Buffer {
  let text = ''
  for (let offset = 0; offset < length; offset += 4) {
    const point = item.readUInt32LE(offset)
    if (point > 0x10ffff || point >> 11 === 0xd800 >> 11) throw invalidArgument(`${subject} has invalid Unicode`)
    text += String.fromCodePoint(point)
  }
  return Buffer.from(text)
}
