// The usual ways in which typed or printed JSON is wrong.

/** By how the text goes on from the first character that does not fit. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [/^'/, 'strings take double quotes, not single ones'],
  [/^[‘’“”„«»]/, 'replace the curly quotes with straight double ones'],
  [/^(\/[/*]|#)/, 'JSON has no comments'],
  [/^(True|False|None|TRUE|FALSE|NULL)\b/, 'write true, false and null; in Python, send the result of json.dumps'],
  [/^(nan|-?inf)\b/, 'write NaN, Infinity and -Infinity'],
  [/^(array|tensor|np\.\w+)\(/, 'turn an array into a list, with tolist()'],
  [/^(\$\{|\{\{)/, 'fill in the placeholder'],
  [/^[^\S \t\r\n]/, 'replace the non-breaking or invisible space with a plain one'],
  [/^−/, 'replace the typographic minus with a hyphen'],
  [/^%(7B|5B)/i, 'send the JSON itself, not a form'],
]

/** Ends a message about `text` at `offset`, or is empty. */
export function hintAt(text: string, offset: number): string {
  const rest = text.slice(offset, offset + 32)
  const isTrailingComma = /^[\]}]/.test(rest) && text.slice(0, offset).trimEnd().endsWith(',')
  const hint = isTrailingComma ? 'remove the comma before it' : HINTS.find(([start]) => start.test(rest))?.[1]
  return hint ? `; ${hint}` : ''
}
