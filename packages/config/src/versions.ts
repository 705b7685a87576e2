import type { VersionPolicy } from './model.ts'

/** The versions to load, ascending, and those that the policy names but that do not exist. */
export function selectVersions(
  policy: VersionPolicy,
  available: readonly number[],
): { versions: number[]; missing: number[] } {
  const present = ascending(available)
  switch (policy.kind) {
    case 'all':
      return { versions: present, missing: [] }
    case 'latest':
      return { versions: present.slice(Math.max(0, present.length - policy.count)), missing: [] }
    case 'specific':
      return {
        versions: present.filter((version) => policy.versions.includes(version)),
        missing: ascending(policy.versions).filter((version) => !present.includes(version)),
      }
  }
}

function ascending(versions: readonly number[]): number[] {
  return [...new Set(versions)].sort((a, b) => a - b)
}
