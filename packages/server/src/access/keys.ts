// API keys, from a file and from the environment.
import { decodeText } from '@consort/protocol'
import { invalidArgument, type Logger } from '@consort/tensor'
import { follow, type Followed, type SecretFile } from './files.ts'
import { Secrets } from './secrets.ts'

/** What a header can carry, less the comma that parts keys. */
const KEY = /^[!-+\--~]+$/

export interface KeySource {
  readonly file?: SecretFile | undefined
  readonly variable?: { readonly name: string; readonly value: string } | undefined
}

/** Undefined if there is no source. One that holds no key is an error, since it was meant to close the server. */
export function openKeys({ file, variable }: KeySource, log: Logger): Followed<Secrets> | undefined {
  const fixed = variable ? some(keysIn(variable.value, variable.name), variable.name) : []
  if (!file) return variable && { current: new Secrets(fixed) }
  const source = `the file of ${file.flag}`
  const parse = ([bytes]: Buffer[], isFirst: boolean) => {
    const keys = keysIn(decodeText(bytes!), source)
    // Later on, this is how the last key is revoked.
    if (!isFirst && keys.length === 0) log.warn({}, `${source} holds no key any more`)
    return new Secrets([...fixed, ...(isFirst ? some(keys, source) : keys)])
  }
  return follow([file], parse, log)
}

/** Lines and commas part the keys. An error never quotes the text. */
export function keysIn(text: string, source: string): string[] {
  return text.split(/\r\n?|\n/).flatMap((line, at) => {
    const keys = line
      .replace(/(^|\s)#.*/, '')
      .split(',')
      .map((key) => key.trim())
      .filter(Boolean)
    if (keys.every((key) => KEY.test(key))) return keys
    throw invalidArgument(`line ${at + 1} of ${source} is not a key: a key is printable ASCII with no space`)
  })
}

function some(keys: string[], source: string): string[] {
  if (keys.length > 0) return keys
  throw invalidArgument(`${source} holds no key`)
}
