// Reads the commands out of the manual, with the output that it shows for them.
import { readFileSync } from 'node:fs'
import { fromRoot } from '../support.ts'

export function blocksIn(page: string) {
  const text = readFileSync(fromRoot(page), 'utf8')
  return [...text.matchAll(/^( *)```(\w*)\n(.*?)^\1```\n(?=(?:\n```\n(.*?)^```)?)/gms)].map(
    ([, indent, language, code, below]) => ({
      language,
      code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
      below,
    }),
  )
}

/** A `console` block has output after each `$` command. That of an `sh` block is a plain block right below it. */
export function commandsOf(page: string): { script: string; shown?: string }[] {
  return blocksIn(page).flatMap(({ language, code, below }) => {
    if (/^(sh|bash|shell)$/.test(language)) return { script: code, shown: below }
    if (language !== 'console') return []
    if (!code.startsWith('$ ')) throw new Error(`${page} has a console block that starts with no command`)
    const [, ...entries] = code.split(/^\$ /m)
    return entries.map((entry) => {
      const [, script, shown] = /^(.*?[^\\]\n)(.*)/s.exec(entry)!
      return { script, shown }
    })
  })
}

const DECIMAL = /-?\d+\.\d+(?:e-?\d+)?/g

/** Whether `output` is what the manual shows. `...` stands for anything, and the last digits of a float may differ. */
export function isShown(output: string, shown: string) {
  const squeeze = (text) => text.trim().replace(/\s+/g, ' ')
  const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  const parts = squeeze(shown).split('...')
  const pattern = parts.map((part) => part.split(DECIMAL).map(escape).join(`(${DECIMAL.source})`)).join('.*')
  const found = new RegExp(`^${pattern}$`).exec(squeeze(output))
  const numbers = parts.flatMap((part) => part.match(DECIMAL) ?? [])
  return found !== null && numbers.every((number, index) => Math.abs(+number - +found[index + 1]) < 1e-3)
}
