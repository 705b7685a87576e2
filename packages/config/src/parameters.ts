// Reads a config's `parameters`, which are all strings.
import { staysInside } from './checks/paths.ts'
import type { ConfigMessage } from './message.ts'
import { quoteAll, type Report } from './report.ts'
import { didYouMean } from './suggest.ts'

const FLAGS = new Map(Object.entries({ 1: true, true: true, on: true, 0: false, false: false, off: false }))
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i

/** A bad value is noted and reads as its default, so that one pass finds every problem. */
export class Parameters {
  readonly #written: ConfigMessage['parameters']
  readonly #known = new Set<string>()
  readonly #problems: [name: string, message: string][] = []

  constructor(written: ConfigMessage['parameters']) {
    this.#written = written
  }

  /** Once all have been read: reports the bad values, and what is to be said of the others. `owner` names the model's kind. */
  report(report: Report, owner: string, others: 'are errors' | 'are warnings' | 'are passed on'): void {
    for (const [name, message] of this.#problems) report.error(['parameters', name], message)
    const known = [...this.#known]
    for (const name of Object.keys(this.#written).filter((name) => !this.#known.has(name))) {
      const [path, hint] = [['parameters', name], didYouMean(name, known)] as const
      if (others === 'are warnings')
        report.warning('no-effect', path, `parameter '${name}' has no effect on ${owner}${hint}`)
      if (others !== 'are errors') continue
      report.error(path, `${owner} has no parameter '${name}'${hint || `; it has ${quoteAll(known)}`}`)
    }
  }

  refuse(name: string, problem: string): void {
    this.#problems.push([name, `parameter '${name}' ${problem}`])
  }

  text(name: string): string | undefined {
    this.#known.add(name)
    return this.#written[name]?.string_value
  }

  flag(name: string): boolean | undefined {
    return this.#read(name, 'true or false', (text) => FLAGS.get(text.toLowerCase()))
  }

  choice<const Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    return this.#read(name, `one of ${quoteAll(choices)}`, (text) => findChoice(choices, text))
  }

  choices<const Choice extends string>(name: string, choices: readonly Choice[]): Choice[] | undefined {
    return this.#read(name, `one of ${quoteAll(choices)}, or several between commas`, (text) => {
      const found = text.split(',').map((part) => findChoice(choices, part.trim()))
      return found.every((choice) => choice !== undefined) ? found : undefined
    })
  }

  textMap(name: string): Record<string, string> | undefined {
    return this.#read(name, 'a JSON object of strings', (text) => {
      try {
        const map = JSON.parse(text) as Record<string, string>
        return text.startsWith('{') && Object.values(map).every((value) => typeof value === 'string') ? map : undefined
      } catch {
        return undefined
      }
    })
  }

  count(name: string, least: number, most: number): number | undefined {
    return this.#read(name, `a whole number from ${least} to ${most}`, (text) =>
      /^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined,
    )
  }

  /** `allowed` says in words what `isAllowed` tests. */
  number(name: string, allowed: string, isAllowed: (value: number) => boolean): number | undefined {
    return this.numbers(name, 1, allowed, isAllowed)?.[0]
  }

  /** One number for each of `length` places, or one for all. */
  numbers(name: string, length: number, allowed: string, isAllowed: (value: number) => boolean): number[] | undefined {
    return this.#read(name, length === 1 ? allowed : `${allowed}, or ${length} of them between commas`, (text) => {
      const values = text
        .replace(/^\[(.*)\]$/, '$1')
        .split(',')
        .map(toNumber)
      if (!values.every((value) => Number.isFinite(value) && isAllowed(value))) return undefined
      if (values.length === 1) return new Array<number>(length).fill(values[0]!)
      return values.length === length ? values : undefined
    })
  }

  filename(name: string): string | undefined {
    return this.#read(name, "a file inside the model's folder", (text) => (staysInside(text) ? text : undefined))
  }

  #read<Value>(name: string, allowed: string, parse: (text: string) => Value | undefined): Value | undefined {
    const text = this.text(name)?.trim()
    if (text === undefined) return undefined
    const value = parse(text)
    if (value === undefined) this.refuse(name, `must be ${allowed}, not '${text}'`)
    return value
  }
}

function findChoice<Choice extends string>(choices: readonly Choice[], text: string): Choice | undefined {
  return choices.find((choice) => choice.toLowerCase() === text.toLowerCase())
}

/** A decimal, or a fraction such as 1/255. */
function toNumber(text: string): number {
  const parts = text.split('/').map((part) => (DECIMAL.test(part.trim()) ? Number(part) : NaN))
  return parts.length > 2 ? NaN : parts[0]! / (parts[1] ?? 1)
}
