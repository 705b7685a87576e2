// The values of a config's `parameters`, which are all strings. Each parser gives undefined for text that it cannot read.

const FLAGS = new Map(Object.entries({ 1: true, true: true, on: true, 0: false, false: false, off: false }))

export function parseFlag(text: string): boolean | undefined {
  return FLAGS.get(text.toLowerCase())
}

export function parseCount(text: string, least: number, most: number): number | undefined {
  return /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined
}
