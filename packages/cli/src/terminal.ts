// Text for a person at a terminal. Anything else that reads it gets no escape codes.

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 } as const

export type Paint = Readonly<Record<keyof typeof CODES, (text: string) => string>>

/** Whether the stream can show a line that is drawn again and again. */
export function isTerminal(stream: { readonly isTTY?: boolean }): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb'
}

/** Colours for the stream, or none if it is no terminal or `NO_COLOR` is set. */
export function paintFor(stream: { readonly isTTY?: boolean }): Paint {
  const isOn = isTerminal(stream) && !process.env.NO_COLOR
  const entries = Object.entries(CODES).map(([name, code]) => [
    name,
    (text: string) => (isOn ? `\x1b[${code}m${text}\x1b[0m` : text),
  ])
  return Object.fromEntries(entries) as Paint
}

/** Spells out control characters but tabs and line feeds, so that a name or an output cannot steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\t\n])\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`)
}
