import { execFileSync } from 'node:child_process'
import { delimiter } from 'node:path'

/** Without what `npm run` and pnpm's launchers add, through which the checkout's modules and programs would be found. */
export const USER_ENV: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(NODE_PATH$|npm_(?!config_)|npm_config_local_prefix$)/.test(name),
    ),
  ),
  PATH: (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => !/node_modules.\.bin$/.test(folder))
    .join(delimiter),
}

export function run(cwd: string, [command, ...args]: readonly string[], env: NodeJS.ProcessEnv = {}): string {
  return execFileSync(command!, args, {
    cwd,
    env: { ...USER_ENV, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim()
}

export function npm(cwd: string, args: readonly string[], env?: NodeJS.ProcessEnv): string {
  return run(cwd, ['npm', ...args], env)
}
