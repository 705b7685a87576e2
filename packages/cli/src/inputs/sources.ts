// One `--input` value: written in place, in a file, or on standard input.
import { isUtf8 } from 'node:buffer'
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { decodeText, parseJson, undecodedAt } from '@consort/protocol'
import { elementCount, invalidArgument, messageOf } from '@consort/tensor'
import { fromNested, isFloat, type Values, type Warn } from './elements.ts'
import type { InputFlags } from './flags.ts'
import { isImage, readPixels } from './image.ts'
import { decodeNpy, isNpy } from './npy.ts'
import type { InputSpec } from './spec.ts'
import { readTable, type TableUse } from './table.ts'

const STDIN = '-'

/** The path that a value names, if it names one. `@@` starts text that starts with `@`. */
function pathOf(value: string): string | undefined {
  return value === STDIN ? value : /^@(?!@)/.test(value) ? value.slice(1) : undefined
}

export async function readBytes(path: string): Promise<Buffer> {
  if (path === STDIN && process.stdin.readableEnded) throw invalidArgument('standard input can be read only once')
  try {
    return await (path === STDIN ? buffer(process.stdin) : readFile(path))
  } catch (error) {
    throw invalidArgument(`cannot read '${path}': ${messageOf(error).replace(/^\w+: |, \w+( '.*)?$/g, '')}`)
  }
}

/** A text file as UTF-8, which is what a request's JSON is. A file that is no text stays as it is. */
export function toUtf8(file: Buffer): Buffer {
  const text = decodeText(file)
  return undecodedAt(text, file) === -1 ? Buffer.from(text) : file
}

export function readJson(subject: string, bytes: Buffer): unknown {
  try {
    return parseJson(bytes)
  } catch (error) {
    throw invalidArgument(`${subject}: ${messageOf(error)}`)
  }
}

export async function readSource(spec: InputSpec, value: string, flags: InputFlags, warn: Warn): Promise<Values> {
  const subject = `input '${spec.name}'`
  const isText = spec.datatype === 'BYTES'
  const path = pathOf(value)
  if (path === undefined) {
    if (/\.[a-z]\w*$/i.test(value) && existsSync(value)) {
      warn(`${subject} gets the text '${value}'; write @${value} for the file`)
    }
    if (!isText) return readNumbers(subject, value, tableUse(spec, false, warn))
    const text = value.replace(/^@/, '')
    return fromNested(subject, stringsIn(Buffer.from(text), Array.isArray) ?? text)
  }

  const file = await readBytes(path)
  const name = path === STDIN ? 'standard input' : path
  if (isNpy(file) || /\.npy$/i.test(path)) return decodeNpy(name, file)
  if (isText) return readStrings(name, path, file, warn)
  if (isImage(file)) return readPixels(name, file, spec, flags.pixels, warn)
  const text = decodeText(file)
  if (undecodedAt(text, file) === -1) return readNumbers(`${subject} from ${name}`, text, tableUse(spec, true, warn))
  throw invalidArgument(`${subject} is ${spec.datatype}, but ${name} is not .npy, an image, JSON or text`)
}

/** A file of any other kind is one element, byte for byte. */
function readStrings(name: string, path: string, file: Buffer, warn: Warn): Values {
  const isJson = /\.json$/i.test(path)
  if (isJson) readJson(name, toUtf8(file))
  const strings = isJson ? stringsIn(file, () => true) : path === STDIN ? stringsIn(file, Array.isArray) : undefined
  if (strings !== undefined) return fromNested(name, strings)
  // The line break that `echo` adds is not meant.
  if (path === STDIN && isUtf8(file)) return fromNested(name, file.toString().replace(/\r?\n$/, ''))
  const text = /\.txt$/i.test(path) ? decodeText(file) : undefined
  if (text !== undefined && undecodedAt(text, file) === -1) return fromNested(name, text)
  if (text !== undefined) warn(`${name} is neither UTF-8 nor UTF-16, so its bytes are sent as they are`)
  return { datatype: 'BYTES', shape: [], data: [file] }
}

/** The JSON, if it is of the wanted kind and holds nothing but strings. So `[CLS] a` and `[1]` are text. */
function stringsIn(bytes: Buffer, isWanted: (json: unknown) => boolean): unknown {
  try {
    const json = parseJson(toUtf8(bytes))
    return isWanted(json) && [json].flat(100).every((element) => typeof element === 'string') ? json : undefined
  } catch {
    return undefined
  }
}

function tableUse({ shape, datatype }: InputSpec, isFile: boolean, warn: Warn): TableUse {
  const isFixed = !shape.includes(-1)
  return {
    expects: (columns, rows) => shape.at(-1) === columns || (isFixed && elementCount(shape) === columns * rows),
    hasDecimals: isFloat(datatype),
    isColumn: isFile && (shape.length === 1 || shape.at(-1) === 1),
    warn,
  }
}

function readNumbers(subject: string, text: string, use: TableUse): Values {
  return /^\s*[[{]/.test(text)
    ? fromNested(subject, readJson(subject, Buffer.from(text)))
    : readTable(subject, text, use)
}
