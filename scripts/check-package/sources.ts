// What `npm install` is given.
import { cpSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { npm, run } from './run.ts'

export interface Source {
  readonly spec: string
  readonly env?: NodeJS.ProcessEnv
}

export const SOURCES = { tarball, git }

function tarball(scratch: string): Source {
  return { spec: join(scratch, npm('.', ['pack', '--silent', '--pack-destination', scratch])) }
}

/** A repository of the working tree, so that what has not been committed is checked too. */
function git(scratch: string): Source {
  const repository = join(scratch, 'consort')
  const files = run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']).split('\0')
  for (const file of files.filter((file) => existsSync(file))) cpSync(file, join(repository, file))
  const identity = ['-c', 'user.name=check', '-c', 'user.email=check@localhost', '-c', 'commit.gpgsign=false']
  for (const args of [
    ['init', '--quiet'],
    ['add', '.'],
    [...identity, 'commit', '--quiet', '--message=Check'],
  ]) {
    run(repository, ['git', ...args])
  }
  // It is checked out as on Windows, where git turns line ends into CRLF unless the repository says not to.
  const env = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.autocrlf', GIT_CONFIG_VALUE_0: 'true' }
  return { spec: `git+${pathToFileURL(repository)}`, env }
}
