// Headers that become parameters of their request.
import { createRequire } from 'node:module'
import { checkCustomParameter, type InferRequest } from '@consort/protocol'
import type * as Re2 from 're2js'

export type HeaderFilter = (name: string) => boolean
export type Header = readonly [name: string, value: string]

/**
 * The pattern is RE2, whose time is linear in whatever name a client sends. It matches anywhere in the name, and
 * ignores case unless it says `(?-i)`. An empty one matches nothing. Throws if it is not valid.
 */
export function compileHeaderFilter(pattern: string): HeaderFilter {
  if (pattern === '') return () => false
  // Loaded here, since few servers have a pattern.
  const { RE2JS } = createRequire(import.meta.url)('re2js') as typeof Re2
  const compiled = RE2JS.compile(pattern, RE2JS.CASE_INSENSITIVE)
  return (name) => compiled.test(name)
}

/** A header replaces a parameter of its name, so that a body cannot overrule what a proxy has set. */
export function withHeaders<Request extends InferRequest>(request: Request, headers: readonly Header[]): Request {
  if (headers.length === 0) return request
  for (const [name, value] of headers) checkCustomParameter(name, value)
  return { ...request, parameters: { ...request.parameters, ...Object.fromEntries(headers) } }
}
