// Reads a command line that was written for `tritonserver`.
import type { Command } from 'commander'

/** Flags with no command in front are those of `serve`, and any of them may be cut short while it stays the only one. */
export function spellOut(args: readonly string[], serve: Command): string[] {
  const [first = ''] = args
  const isBare = first.startsWith('--') && first !== '--help' && first !== '--version'
  if (!isBare && first !== serve.name()) return [...args]

  let isValue = false
  const flags = args.slice(isBare ? 0 : 1).map((arg) => {
    const [, name, value = ''] = (isValue ? null : /^(--[^=]+)(=.*)?$/s.exec(arg)) ?? []
    const begun = name === undefined ? [] : serve.options.filter(({ long }) => long?.startsWith(name))
    const option = begun.length === 1 ? begun[0] : begun.find(({ long }) => long === name)
    if (!option && begun.length > 1) {
      serve.error(`error: ${name} could be any of ${begun.map(({ long }) => long).join(', ')}`)
    }
    isValue = option?.required === true && value === ''
    return option ? `${option.long}${value}` : arg
  })
  return [serve.name(), ...flags]
}
