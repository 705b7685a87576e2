import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { posix } from 'node:path'

const ENTRIES = ['runtime/api/index.d.ts', 'client/index.d.ts']

/** Copies the declarations that the entry points reach, with imports between our packages made relative. */
export function copyTypes(target: string): void {
  const files = new Set(ENTRIES)
  for (const file of files) {
    const folder = posix.dirname(file)
    const declarations = readFileSync(`packages/${file.replace('/', '/dist/')}`, 'utf8')
      .replace(/^\/\/# sourceMappingURL=.*/m, '')
      .replace(
        /(?<=(?:from |import\()['"])(?:@consort\/(\w+)|(\.[^'"]*)\.[jt]s)/g,
        (_, name?: string, path?: string) => {
          const imported = name ? `${name}/index` : posix.join(folder, path!)
          files.add(`${imported}.d.ts`)
          return `./${posix.relative(folder, imported)}.js`
        },
      )
    mkdirSync(`${target}/${folder}`, { recursive: true })
    writeFileSync(`${target}/${file}`, declarations)
  }
}
