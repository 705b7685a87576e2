// Takes the server's paths and tracebacks out of an error, before a client sees it. The log keeps them.
import { readdirSync, realpathSync } from 'node:fs'
import { UPLOAD_PREFIX } from './repository/override.ts'

export type Redact = (message: string) => string

const TRACEBACK = /(?:\+ Exception Group )?Traceback \(most recent call last\):/
/** A frame of a JavaScript stack, of Python's outside a traceback, or of those that Triton lists under `At:`. */
const FRAME = /\n {2,8}at [^\n]*|File "[^"\n]*", line \d[^\n]*(?:\n {4}[^\n]*)*\n?|\nAt:(?:\n {2}[^\n]*)+/g
const CUT = '(--debug-errors shows the traceback)'
/** What a process printed before it died may be about anybody's request. */
const LAST_OUTPUT = /\. The last of its output:\n(?<=(?:died|dying): [^]{1,2000})[^]*/

/** A client can put any text in an error, and megabytes of it would overflow the stack of a regular expression. */
const MAX_MESSAGE_CHARACTERS = 16 * 1024

const ROOT = String.raw`(?:file://)?(?:/|[A-Za-z]:[\\/]|\\\\)`
/** In quotes a path may have spaces. Elsewhere a space belongs to it only if the next word goes on with it. */
const PATH = new RegExp(
  String.raw`(?<=['"])${ROOT}[^'"\n]{1,4096}(?=['"])|(?<![\w./\\~>-]|https?:)${ROOT}(?:[^\s'"\x60,;:()[\]<>]| (?=\w{1,64}[\\/]\w))+`,
  'g',
)
const FILE_NAME = /[^\\/]\.[A-Za-z]\w{0,11}$/

/** A path in one of `repositories` keeps its part from the model's folder on, and any other only a file's name. */
export function redactorFor(repositories: readonly string[]): Redact {
  const prefixes = repositories
    .flatMap((path) => [path, orElse(() => realpathSync(path), path)])
    .filter((path) => !/[\\/]$/.test(path))
    .sort((a, b) => b.length - a.length)
    .map((path) => path.replace(/[^\w]/g, '\\$&'))
  const inRepository = new RegExp(String.raw`(?<![\w./\\-])(?:file://)?(?:${prefixes.join('|') || '(?!)'})[\\/]`, 'g')
  const topFolders = new Set(orElse(() => readdirSync('/'), []))

  /** Routes and the names of ONNX nodes look like paths too. */
  const hide = (text: string): string => {
    const [path, stop] = text.endsWith('.') ? [text.slice(0, -1), '.'] : [text, '']
    const parts = path.split(/[\\/]/)
    const isFile = FILE_NAME.test(path)
    if (parts[0] === '' && parts[1] !== '' && !topFolders.has(parts[1]!) && (!isFile || parts[1] === 'v2')) return text
    // What a load call brought lies in a repository of its own.
    const upload = parts.findIndex((part) => part.startsWith(UPLOAD_PREFIX))
    if (upload !== -1 && upload < parts.length - 1) return parts.slice(upload + 1).join('/') + stop
    return (isFile ? `<path>/${parts.at(-1)}` : '<path>') + stop
  }
  const redact: Redact = (message) =>
    /[\\/\n]/.test(message)
      ? withoutFrames(message.replace(LAST_OUTPUT, ' (the log has its last output)'))
          .replace(inRepository, '')
          .replace(PATH, hide)
      : message
  // Only the start is kept, since the end could begin inside a path or a traceback, which would then go unnoticed.
  return (message) => {
    const excess = message.length - MAX_MESSAGE_CHARACTERS
    const shown = redact(message.slice(0, MAX_MESSAGE_CHARACTERS))
    return excess > 0 ? `${shown} [${excess} characters left out]` : shown
  }
}

function withoutFrames(message: string): string {
  const start = message.search(TRACEBACK)
  const lead = (start === -1 ? message : message.slice(0, start)).replace(FRAME, '')
  if (lead.length === message.length) return message
  // A model may answer with a bare traceback, whose last line is then all that says what went wrong.
  const last = start === -1 ? '' : message.slice(start).trimEnd().split('\n').at(-1)!
  const isNew = /^[\w.]+(:|$)/.test(last) && !lead.includes(last) && !last.startsWith(CUT)
  return [lead.trimEnd(), isNew ? last : '', CUT].filter(Boolean).join(' ')
}

function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read()
  } catch {
    return fallback
  }
}
