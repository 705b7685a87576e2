import type { Shape } from '@consort/tensor'

const NONE = '–'
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })

export const formatNumber = (value: number): string => (value < 100 ? small : whole).format(value)
export const formatShape = (shape: Shape): string => `[${shape.join(', ')}]`
export const counted = (count: number, noun: string): string =>
  `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export function formatRate(perSecond: number | undefined): string {
  return perSecond === undefined ? NONE : `${formatNumber(Math.round(perSecond * 10) / 10)}/s`
}

export function formatTime(us: number | undefined): string {
  if (us === undefined) return NONE
  if (us < 999.5) return `${Math.round(us)} µs`
  return us < 999_500 ? `${formatNumber(us / 1e3)} ms` : `${formatNumber(us / 1e6)} s`
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${formatNumber(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`
}

export const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length)}…` : text)
