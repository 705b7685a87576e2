const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d[\d.eE+-]*/g
const NEEDS_QUOTES = /^(NaN|-?Infinity|-?\d{16,})$/

/** The server writes `NaN`, `Infinity` and all the digits of a 64-bit integer. Here those become strings. */
export function parseJson(text: string): unknown {
  return JSON.parse(text.replace(TOKEN, (token) => (NEEDS_QUOTES.test(token) ? `"${token}"` : token)))
}

/** A literal for both JSON and Python, with nothing in it that a terminal would obey or hide. */
export function quote(text: string): string {
  return JSON.stringify(text).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}
