// Installs Consort in an empty folder outside the checkout, and uses it there as a user would.
//
//   npm run check:package [-- tarball | git]    by default, both
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { checkBuiltIns } from './built-ins.ts'
import { checkContents, checkDependencies } from './contents.ts'
import { Fence } from './fence.ts'
import { checkDoctor, checkServer, checkTypes, writeProject } from './project.ts'
import { npm } from './run.ts'
import { SOURCES } from './sources.ts'

async function check(name: keyof typeof SOURCES, scratch: string): Promise<void> {
  const startMs = performance.now()
  const project = join(scratch, 'my project')
  writeProject(project)
  const { spec, env } = SOURCES[name](scratch)

  const fence = await Fence.build(join(scratch, 'fence'))
  const installMs = performance.now()
  npm(project, ['install', spec, '@types/node@20'], { ...env, ...fence.env })
  const installSeconds = secondsSince(installMs)
  fence.check()
  checkDependencies(project)
  const size = checkContents(join(project, 'node_modules/consort'), name === 'tarball')

  checkTypes(project)
  await checkServer(project)
  // These depend on the dependencies, which are the same from either source.
  if (name === 'tarball') {
    checkDoctor(project)
    await checkBuiltIns(project)
  }
  console.log(`From ${name}, it installs (${installSeconds} s, ${size}) and works; ${secondsSince(startMs)} s in all.`)
}

function secondsSince(startMs: number): number {
  return Math.round((performance.now() - startMs) / 1000)
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SOURCES)
for (const name of names) {
  if (!(name in SOURCES)) throw new Error(`'${name}' is not one of ${Object.keys(SOURCES).join(', ')}`)
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'consort-package-')))
  try {
    await check(name as keyof typeof SOURCES, scratch)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
