// The code blocks of the manual, and which of them a test has taken.
import { readdirSync } from 'node:fs'
import { basename } from 'node:path'
import { fromRoot } from '../support.ts'
import { blocksIn } from './commands.ts'

export const PAGES = [
  'README.md',
  ...readdirSync(fromRoot('docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]

export const BLOCKS = PAGES.flatMap((path) =>
  blocksIn(path).map(({ language, code }) => ({ page: basename(path, '.md'), language, code, isTaken: false })),
)

/** Gives a function that takes the page's only block in `language` that contains `words`. */
export const takeFrom =
  (page) =>
  (language, words = '') => {
    const found = BLOCKS.filter((one) => one.page === page && one.language === language && one.code.includes(words))
    if (found.length !== 1)
      throw new Error(`${page}.md has ${found.length} ${language} blocks with '${words}', not one`)
    found[0].isTaken = true
    return found[0].code
  }

/** Puts the test's own server in place of each address. A snippet never reaches the one that it names. */
export function aimedAt({ http, grpc }, code) {
  const addresses = /[\w.-]+:(800\d)\b/g
  if (code.search(addresses) === -1) throw new Error(`this names no address that can be replaced:\n${code}`)
  return code.replace(addresses, (_, port) => `127.0.0.1:${port === '8001' ? grpc : http}`)
}
