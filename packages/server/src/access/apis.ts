// The kinds of call. Every route and gRPC method must name its own, so none can be left unguarded.

/** What Triton's restricted-API flags can name. */
export const GROUPS = [
  'health',
  'metadata',
  'inference',
  'shared-memory',
  'model-config',
  'model-repository',
  'statistics',
  'trace',
  'logging',
] as const

export type Group = (typeof GROUPS)[number]
export type Role = 'anyone' | 'inference' | 'admin'

export const APIS = {
  health: kind('anyone', 'health'),
  'console-file': kind('anyone'),
  /** It tells which models there are, and why one failed. */
  'model-ready': kind('inference', 'health'),
  metadata: kind('inference', 'metadata'),
  'model-config': kind('inference', 'model-config'),
  inference: kind('inference', 'inference'),
  statistics: kind('inference', 'statistics'),
  /** It holds the repository's index too. */
  status: kind('inference', 'statistics', 'model-repository'),
  reflection: kind('inference'),
  /** Its answer is only ever an error. */
  unknown: kind('inference'),
  'shared-memory': kind('admin', 'shared-memory'),
  'model-repository': kind('admin', 'model-repository'),
  trace: kind('admin', 'trace'),
  logging: kind('admin', 'logging'),
}

export type Api = keyof typeof APIS

function kind(role: Role, ...groups: Group[]): { readonly role: Role; readonly groups: readonly Group[] } {
  return { role, groups }
}
