// The code blocks of the manual, and which of them a test has taken.
import { readdirSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { fromRoot } from '../support.ts'

export const PAGES = [
  'README.md',
  ...readdirSync(fromRoot('docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]

export const BLOCKS = PAGES.flatMap((path) => {
  const text = readFileSync(fromRoot(path), 'utf8')
  return [...text.matchAll(/^( *)```(\w*).*\n([^]*?)^\1```$/gm)].map(({ 1: indent, 2: language, 3: code, index }) => ({
    page: basename(path, '.md'),
    place: `${path}:${text.slice(0, index).split('\n').length}`,
    language,
    code: code.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
    isTaken: false,
  }))
})

/** Gives a function that takes the page's only block in `language` that contains `words`. */
export const blocksOf =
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
