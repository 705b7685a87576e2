// Files of secrets, which may be replaced while the server runs.
import { readFileSync, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { invalidArgument, messageOf, type Logger } from '@consort/tensor'

/** Events would miss Kubernetes, which swaps a link to the folder above the file. */
const LOOK_EVERY_MS = 1000

export interface SecretFile {
  /** What errors call it. They leave out the path, where a secret may have been given by mistake. */
  readonly flag: string
  readonly path: string
}

export interface Followed<Value> {
  readonly current: Value
}

/** Throws if the files will not do now. A later change that will not do is logged, and leaves the value as it was. */
export function follow<Value>(
  files: readonly SecretFile[],
  parse: (contents: Buffer[], isFirst: boolean) => Value,
  log: Logger,
): Followed<Value> {
  const first = files.map(read)
  const followed = { current: parse(first, true) }
  // A pipe can be read only once.
  const isPipe = files.map(({ path }) => !statSync(path).isFile())
  // While the last file that Node 20 has looked at is a pipe, its `require` follows no symbolic link, and misses packages.
  statSync('/')
  const look = () => Promise.all(files.map(async (file, at) => (isPipe[at] ? first[at]! : readAgain(file))))
  const flags = files.map(({ flag }) => flag).join(', ')

  void onChange(first, look, (found) => {
    try {
      if (found instanceof Error) throw found
      followed.current = parse(found, false)
      log.info({}, `read ${flags} again`)
    } catch (error) {
      log.error({}, `${messageOf(error)}; what was read before stays in use`)
    }
  })
  return followed
}

/** A change counts once two looks agree, so that neither half a file nor half a pair of them is taken. */
async function onChange<Found>(first: Found, look: () => Promise<Found>, take: (found: Found | Error) => void) {
  let taken: Found | Error = first
  let last: Found | Error = first
  for (;;) {
    await sleep(LOOK_EVERY_MS, undefined, { ref: false })
    const found = await look().catch((error: Error) => error)
    if (isDeepStrictEqual(found, last) && !isDeepStrictEqual(found, taken)) take((taken = found))
    last = found
  }
}

function read(file: SecretFile): Buffer {
  try {
    return readFileSync(file.path)
  } catch (error) {
    throw unreadable(file, error)
  }
}

function readAgain(file: SecretFile): Promise<Buffer> {
  return readFile(file.path).catch((error: unknown) => Promise.reject(unreadable(file, error)))
}

function unreadable({ flag }: SecretFile, error: unknown): Error {
  const { code, message } = error as NodeJS.ErrnoException
  return invalidArgument(`the file of ${flag} cannot be read: ${/^\w+: ([^,]+),/.exec(message)?.[1] ?? code}`)
}
