import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { npmCommand, provideExec } from '../setup/launchers.js'
import { fromRoot } from './support.ts'

t.test('npm is found without its batch file, whatever started set-up', async (t) => {
  const root = t.testdir({ 'npm-cli.js': '', 'pnpm.cjs': '', node_modules: { npm: { bin: { 'npm-cli.js': '' } } } })
  const [node, own, pnpm] = ['node.exe', 'npm-cli.js', 'pnpm.cjs'].map((name) => join(root, name))
  t.same(npmCommand({ npm_execpath: own }, node), [node, own])
  t.same(npmCommand({ npm_execpath: pnpm }, node), [node, join(root, 'node_modules/npm/bin/npm-cli.js')])
  t.same(npmCommand({}, join(root, 'elsewhere/node')), ['npm'])
})

t.test('only Windows gets a stand-in for exec', async (t) => {
  const root = t.testdir({ node_modules: { '.bin': {} } })
  provideExec(root, 'darwin')
  t.same(readdirSync(join(root, 'node_modules/.bin')), [])
  provideExec(root, 'win32')
  t.same(readdirSync(join(root, 'node_modules/.bin')), ['exec.cmd'])
})

t.test("package.json's scripts use nothing that cmd.exe lacks", async (t) => {
  const { scripts } = JSON.parse(readFileSync(fromRoot('package.json'), 'utf8'))
  t.same(
    Object.values(scripts).filter((script) => /[$;'*`]|(^|&& )(\w+=|\.)/.test(script)),
    [],
  )
})
