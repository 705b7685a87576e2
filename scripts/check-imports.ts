// Fails if a package's source imports one that is not below it, reaches into another's files, or uses what it must not.
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join, relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import ts from 'typescript'

/** From the top down. */
const LAYERS = [
  'cli',
  'console',
  'hub',
  'server',
  'runtime',
  'backends',
  'workers',
  'client',
  'scheduler',
  'config',
  'protocol',
  'tensor',
]
/** These decide and do no I/O, so that they can be tested and simulated alone. */
const PURE = new Map([
  ['scheduler', ['node:assert', 'node:crypto']],
  ['config', ['node:assert', 'node:path', 'node:util']],
])

export function checkImports(packages: string): string[] {
  return readdirSync(packages).flatMap((name) => {
    if (!LAYERS.includes(name)) return `${join(packages, name)} has no place among the layers`
    const source = join(packages, name, 'src')
    const files = readdirSync(source, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file))
    return files.flatMap((file) =>
      ts.preProcessFile(readFileSync(join(source, file), 'utf8')).importedFiles.flatMap(({ fileName: specifier }) => {
        const problem = problemWith(specifier, name, file)
        return problem ? `${join(source, file)} imports '${specifier}', ${problem}` : []
      }),
    )
  })
}

function problemWith(specifier: string, name: string, file: string): string | undefined {
  if (specifier.startsWith('.')) {
    return relative('src', join('src', dirname(file), specifier)).startsWith('..')
      ? 'which is outside its package'
      : undefined
  }
  if (isBuiltin(specifier)) return PURE.get(name)?.includes(specifier) === false ? `but ${name} does no I/O` : undefined
  if (!/^(@consort\/|consort(\/|$))/.test(specifier)) return undefined
  const isBelow = LAYERS.indexOf(specifier.replace(/^@consort\/|(?<=workers)\/host$/g, '')) > LAYERS.indexOf(name)
  return isBelow ? undefined : `which is not a package below ${name}`
}

const entry = process.argv[1] ?? ''
if (existsSync(entry) && realpathSync(entry) === fileURLToPath(import.meta.url)) {
  const problems = checkImports('packages')
  console.log(problems.join('\n') || 'All imports point down.')
  process.exitCode = problems.length > 0 ? 1 : 0
}
