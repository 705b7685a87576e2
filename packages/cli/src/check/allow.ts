// Warnings that someone has chosen to live with.
import { didYouMean, WARNING_CODES } from '@consort/config'
import type { Finding } from '@consort/runtime'

const TRITON = 'triton'
const KNOWN: readonly string[] = [...WARNING_CODES, TRITON]
const COMMENT = /(?:#|\/\/)[ \t]*consort:[ \t]*allow[ \t]+([\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)/g

/** Throws for a code that does not exist. */
export function allowedByFlags(lists: readonly string[]): string[] {
  const codes = lists.flatMap(split)
  const unknown = codes.find((code) => !KNOWN.includes(code))
  if (unknown === undefined) return codes
  throw new Error(
    `--allow: no warning has the code '${unknown}'${didYouMean(unknown, KNOWN) || `; use ${KNOWN.join(', ')}`}`,
  )
}

/** By comments such as `# consort: allow no-batcher`, anywhere in a config. */
export function allowedInConfig(text = ''): string[] {
  return [...text.matchAll(COMMENT)].flatMap(([, list]) => split(list!))
}

export function isAllowed({ code }: Finding, allowed: readonly string[]): boolean {
  return code !== undefined && (allowed.includes(code) || allowed.includes(familyOf(code)))
}

/** Whoever does not serve on Triton has no use for any of those warnings, so they count as one. */
export function familyOf(code: string): string {
  return code.startsWith(TRITON) ? TRITON : code
}

function split(list: string): string[] {
  return list.split(',').map((code) => code.trim())
}
