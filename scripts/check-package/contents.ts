// What was installed.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** esbuild's and koffi's look for the binary that came in an optional dependency, and protobufjs's compares versions. */
const KNOWN_SCRIPTS = ['esbuild', 'koffi', 'protobufjs', 'fsevents']
const PLATFORMS = ['darwin/arm64', 'linux/arm64', 'linux/x64']
const EXPECTED = /^(package\.json|README\.md|LICENSE|dist\/(lib|console|exporter|proto|python|types|onnxruntime)\/.+)$/
const STRAY = /__pycache__|\.partial|\.map$|\.tsbuildinfo$|providers_/
const MOST_MEGABYTES = 300
const BACKEND_SOURCES = new URL('../../packages/backends/src', import.meta.url)

interface Locked {
  readonly hasInstallScript?: boolean
  readonly dependencies?: Record<string, string>
  readonly optionalDependencies?: Record<string, string>
}

/** All come from the registry, and none has an install script that has not been read. */
export function checkDependencies(project: string): void {
  const lock = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8')) as {
    packages: Record<string, Locked>
  }
  for (const [path, { hasInstallScript, dependencies, optionalDependencies }] of Object.entries(lock.packages)) {
    if (path === '') continue
    const name = path.split('node_modules/').at(-1)!
    assert(!hasInstallScript || KNOWN_SCRIPTS.includes(name), `${name} has an install script`)
    for (const [needed, range] of Object.entries({ ...dependencies, ...optionalDependencies })) {
      assert.match(range, /^(npm:.*|[^:/]*)$/, `${name} takes ${needed} from outside the registry`)
    }
  }
}

/** Gives the package's size. */
export function checkContents(folder: string, isForEveryPlatform: boolean): string {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(
    (file) => !file.startsWith('node_modules') && statSync(join(folder, file)).isFile(),
  )
  assert.deepEqual(
    files.filter((file) => !EXPECTED.test(file) || STRAY.test(file)),
    [],
  )
  const platforms = files.flatMap((file) => /(\w+\/\w+)\/libonnxruntime\.(so\.1|1\.dylib)$/.exec(file)?.[1] ?? [])
  assert.deepEqual(platforms.sort(), isForEveryPlatform ? PLATFORMS : [`${process.platform}/${process.arch}`])
  assert(!readFileSync(join(folder, 'dist/python/consort_host/host.py')).includes('\r'), 'its lines end in CRLF')
  for (const file of readdirSync(BACKEND_SOURCES, { recursive: true, encoding: 'utf8' })) {
    assert(!file.endsWith('.py') || files.includes(join('dist/lib/host', file)), `it lacks the adapter's file ${file}`)
  }

  const megabytes = Math.round(files.reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 1e6)
  assert(megabytes <= MOST_MEGABYTES, `it has grown to ${megabytes} MB`)
  return `${files.length} files of ${megabytes} MB`
}
