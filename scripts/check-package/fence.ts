import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { delimiter, join } from 'node:path'
import { USER_ENV } from './run.ts'

const FORBIDDEN = ['cc', 'c++', 'gcc', 'g++', 'clang', 'clang++', 'make', 'cmake', 'cargo', 'node-gyp', 'curl', 'wget']

/** Every Node process loads this. Only the package managers themselves may open a connection. */
const NO_NETWORK = `
const { Socket } = require('node:net')
const { connect } = Socket.prototype
if (!/[/](npm|npm-cli\\.js|pnpm|pnpm\\.cjs)$/.test(process.argv[1])) {
  Socket.prototype.connect = function (...args) {
    const [target] = args.flat()
    if (typeof target === 'string' || target.path) return connect.apply(this, args)
    require('node:fs').appendFileSync(__dirname + '/log', 'a connection from ' + process.argv[1] + '\\n')
    throw new Error('an install may use only the registry')
  }
}`

/** An environment with no compiler, and no network but the registry. It notes each try, since a script may shrug one off. */
export class Fence {
  readonly env: NodeJS.ProcessEnv
  readonly #log: string

  private constructor(folder: string) {
    this.#log = join(folder, 'log')
    mkdirSync(folder)
    for (const name of FORBIDDEN) {
      writeFileSync(join(folder, name), `#!/bin/sh\necho ${name} >>'${this.#log}'\nexit 1\n`, { mode: 0o755 })
    }
    writeFileSync(join(folder, 'no-network.cjs'), NO_NETWORK)
    this.env = {
      PATH: folder + delimiter + USER_ENV.PATH,
      NODE_OPTIONS: `--require="${join(folder, 'no-network.cjs')}"`,
      // npm puts its own node-gyp first on the PATH, and that one obeys this.
      npm_config_node_gyp: join(folder, 'node-gyp'),
    }
  }

  /** Also makes sure that it holds, against a compiler and a server of our own. */
  static async build(folder: string): Promise<Fence> {
    const fence = new Fence(folder)
    const server = createServer().listen(0, '127.0.0.1')
    await once(server, 'listening')
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
    const options = { env: { ...USER_ENV, ...fence.env }, timeout: 60_000 }
    spawnSync('cc', ['--version'], options)
    spawnSync(process.execPath, ['-e', `fetch('${url}')`], options)
    server.close()
    assert.match(readFileSync(fence.#log, 'utf8'), /^cc\na connection/)
    writeFileSync(fence.#log, '')
    return fence
  }

  check(): void {
    assert.equal(readFileSync(this.#log, 'utf8'), '', 'the install wanted a compiler or the network')
  }
}
