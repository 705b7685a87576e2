const MOST_KEYS = 1024
const LONGEST_KEY = 256

/** Remembers what a pure function gave for the few short strings, such as names and paths, that come again and again. */
export function memoize<Value extends object | string>(make: (key: string) => Value): (key: string) => Value {
  const values = new Map<string, Value>()
  return (key) => {
    let value = values.get(key)
    if (value !== undefined) return value
    value = make(key)
    if (values.size === MOST_KEYS) values.clear()
    if (key.length <= LONGEST_KEY) values.set(key, value)
    return value
  }
}
