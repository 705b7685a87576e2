import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { PAGES } from './docs-snippets/blocks.ts'

const read = (page) => readFileSync(page, 'utf8')

t.test('every link leads to a file, and to a heading in it', async (t) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page
      const headings = existsSync(target) && [...read(target).matchAll(/^#+ (.*)/gm)].map(([, text]) => anchorOf(text))
      return headings && (!anchor || headings.includes(anchor)) ? [] : `${page} ${link}`
    }),
  )
  t.same(broken, [])
})

t.test('the architecture page names files that exist', async (t) => {
  const files = [...read('docs/architecture.md').matchAll(/`(\w+)\/([\w/-]+\.ts)`/g)].map(([, name, path]) =>
    name === 'scripts' ? `scripts/${path}` : `packages/${name}/src/${path}`,
  )
  t.ok(files.length > 0)
  t.same(
    files.filter((file) => !existsSync(file)),
    [],
  )
})

t.test('every flag in the help is in the manual', async (t) => {
  const help = execFileSync(process.execPath, ['dist/lib/cli.js', 'serve', '--list-flags'], { encoding: 'utf8' })
  const flags = help.match(/(?<=^ {2})--[\w-]+/gm)
  t.same(
    flags.filter((flag) => !read('docs/command.md').includes(`\`${flag}\``)),
    [],
  )
})
