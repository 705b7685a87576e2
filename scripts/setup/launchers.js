// What it takes to start npm, and to run package.json's scripts, on Windows too.
import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ROOT, run } from './steps.js'

/** On Windows `npm` is a batch file, which Node will not start, so npm's own entry file is better where it is found. */
export function npmCommand(env = process.env, node = process.execPath) {
  const entries = [env.npm_execpath, join(dirname(node), 'node_modules/npm/bin/npm-cli.js')]
  const entry = entries.find((path) => path?.endsWith('npm-cli.js') && existsSync(path))
  return entry ? [node, entry] : ['npm']
}

/** @param {string[]} args */
export function npm(...args) {
  const [command = '', ...entry] = npmCommand()
  // The npm that runs `prepare` hands down its own flags, such as those of `npm install --global`.
  run(command, ...entry, '--global=false', '--dry-run=false', ...args)
}

/** The scripts that serve begin with `exec`, or a shell would keep npm's signals from them. Windows' has no such word. */
export function provideExec(root = ROOT, platform = process.platform) {
  if (platform === 'win32') writeFileSync(join(root, 'node_modules/.bin/exec.cmd'), '@%*\r\n')
}
