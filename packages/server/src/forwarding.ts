// Headers that become parameters of their request.
import { checkCustomParameter, type InferRequest } from '@consort/protocol'
import { invalidArgument, messageOf } from '@consort/tensor'

export type HeaderFilter = (name: string) => boolean
export type Header = readonly [name: string, value: string]

/**
 * The pattern is RE2, whose time is linear in whatever name a client sends. It matches anywhere in the name, and
 * ignores case unless it says `(?-i)`.
 */
export async function compileHeaderFilter(flag: string, pattern: string): Promise<HeaderFilter> {
  const { RE2JS } = await import('re2js')
  try {
    const compiled = RE2JS.compile(pattern, RE2JS.CASE_INSENSITIVE)
    return (name) => compiled.test(name)
  } catch (error) {
    throw invalidArgument(`${flag} is no RE2 pattern: ${messageOf(error)}`)
  }
}

/** A header replaces a parameter of its name, so that a body cannot overrule what a proxy has set. */
export function withHeaders<Request extends InferRequest>(request: Request, headers: readonly Header[]): Request {
  if (headers.length === 0) return request
  for (const [name, value] of headers) checkCustomParameter(name, value)
  return { ...request, parameters: { ...request.parameters, ...Object.fromEntries(headers) } }
}
