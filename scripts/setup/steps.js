import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

/**
 * Runs `action` unless it has succeeded on these inputs before and its products are still there.
 * @param {string} title
 * @param {string[]} inputs Files and folders. They need not exist.
 * @param {string[]} products
 * @param {() => void} action
 */
export function step(title, inputs, products, action) {
  const stamp = join(ROOT, '.cache/setup', title.replace(/\W+/g, '-').toLowerCase())
  const wanted = fingerprint(inputs)
  const isDone = existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted
  if (isDone && products.every((path) => existsSync(join(ROOT, path)))) return

  console.error(`${title}...`)
  rmSync(stamp, { force: true })
  action()
  mkdirSync(dirname(stamp), { recursive: true })
  writeFileSync(stamp, wanted)
}

/** @param {string[]} inputs */
function fingerprint(inputs) {
  // A checkout that has moved needs its links and its Python environment made again.
  const hash = createHash('sha256').update(ROOT)
  /** @param {string} path */
  const add = (path) => {
    if (path.endsWith('__pycache__')) return
    const stats = statSync(path, { throwIfNoEntry: false })
    if (stats?.isDirectory()) for (const name of readdirSync(path).sort()) add(join(path, name))
    else if (stats) hash.update(`${path}\0`).update(readFileSync(path))
  }
  for (const input of inputs) add(join(ROOT, input))
  return hash.digest('hex')
}

/**
 * All output goes to standard error, since `npm pack` gives its result on standard output.
 * @param {string} command
 * @param {string[]} args
 */
export function run(command, ...args) {
  const { error, status } = spawnSync(command, args, { cwd: ROOT, stdio: ['ignore', 2, 2] })
  if (error) throw new Error(`${command} could not be started; is it installed? (${error.message})`)
  if (status !== 0) throw new Error(`\`${[command, ...args].join(' ')}\` failed`)
}

/** @param {string[]} args */
export function runNode(...args) {
  run(process.execPath, ...args)
}
