/** Like `JSON.stringify` for plain data, but keeps bigints, NaN, the infinities and -0. */
export function stringifyJson(value: unknown): string {
  if (typeof value === 'number') return stringifyNumber(value)
  if (typeof value === 'bigint') return String(value)
  if (typeof value !== 'object' || value === null) return JSON.stringify(value)
  if (Array.isArray(value)) return `[${value.map(stringifyJson).join(',')}]`
  let members = ''
  for (const key of Object.keys(value)) {
    const member = (value as Record<string, unknown>)[key]
    if (member !== undefined) members += `${members && ','}${JSON.stringify(key)}:${stringifyJson(member)}`
  }
  return `{${members}}`
}

export function stringifyNumber(value: number): string {
  // Most readers take `-0` for an integer, and drop its sign.
  return Object.is(value, -0) ? '-0.0' : String(value)
}
