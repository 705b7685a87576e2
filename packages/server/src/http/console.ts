// The console's files. Nothing is read until a browser asks.
import { createHash } from 'node:crypto'
import { readdir, readFile } from 'node:fs/promises'
import { extname, join } from 'node:path'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { ConsortError } from '@consort/tensor'
import { responseCoding } from './compression.ts'
import type { Exchange, Fields } from './exchange.ts'
import type { Route } from './routes.ts'

const FILES = '/console/'

const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
  ['.txt', 'text/plain; charset=utf-8'],
])

/** Should a name or an output ever reach the page as markup, it still could not run or send anything. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob: data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ')

const COMMON = {
  'Content-Security-Policy': POLICY,
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-cache',
  Vary: 'Accept-Encoding',
}

interface File {
  readonly fields: Fields
  readonly tag: string
  readonly bytes: Buffer
  readonly gzipped: Buffer
}

/** By folder. A request only ever picks from a folder's listing, so no path of its own reaches the disk. */
const folders = new Map<string, Promise<Map<string, File>>>()

export function consoleRoute(path: string): Route<undefined> | undefined {
  if (path !== '/' && !path.startsWith(FILES)) return undefined
  const name = path === '/' ? 'index.html' : path.slice(FILES.length)
  return {
    api: 'console-file',
    method: 'GET',
    handle: (exchange) => void sendFile(exchange, name).catch((error: unknown) => exchange.failWith(error)),
  }
}

async function sendFile(exchange: Exchange, name: string): Promise<void> {
  const folder = exchange.context.options.consoleFolder
  const file = folder === undefined ? undefined : (await filesIn(folder)).get(name)
  if (!file) throw new ConsortError('NOT_FOUND', `there is no route ${exchange.url}`)
  if (exchange.header('if-none-match')?.includes(file.tag)) return exchange.send(304, file.fields)
  const isGzipped = responseCoding(exchange.header('accept-encoding'))?.name === 'gzip'
  if (isGzipped) exchange.send(200, { ...file.fields, 'Content-Encoding': 'gzip' }, [file.gzipped])
  else exchange.send(200, file.fields, [file.bytes])
}

function filesIn(folder: string): Promise<Map<string, File>> {
  let files = folders.get(folder)
  if (!files) {
    folders.set(folder, (files = readFolder(folder)))
    files.catch(() => folders.delete(folder))
  }
  return files
}

async function readFolder(folder: string): Promise<Map<string, File>> {
  const files = new Map<string, File>()
  for (const name of await readdir(folder)) {
    const type = TYPES.get(extname(name))
    if (!type) continue
    const bytes = await readFile(join(folder, name))
    // Weak, since it stands for both codings.
    const tag = `W/"${createHash('sha256').update(bytes).digest('base64url').slice(0, 22)}"`
    const fields = { ...COMMON, 'Content-Type': type, ETag: tag }
    files.set(name, { fields, tag, bytes, gzipped: await promisify(gzip)(bytes) })
  }
  return files
}
