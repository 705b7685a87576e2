/** What to do about this version of Node, if it is too old. */
export function nodeFix(version = process.versions.node): string | undefined {
  const [major = 0, minor = 0] = version.split('.').map(Number)
  if (major > 20 || (major === 20 && minor >= 19)) return undefined
  return `Consort needs Node 20.19 or later, not ${version}: install one from https://nodejs.org`
}
