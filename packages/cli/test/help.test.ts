import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import t from 'tap'
import { COMMAND } from './support.ts'

const help = async (...args) => (await promisify(execFile)(process.execPath, [COMMAND, ...args, '--help'])).stdout

t.test("every command's help is short and plain, and has an example", async (t) => {
  const top = await help()
  const commands = /^Commands:\n(.*?)\n\n/ms.exec(top)[1].match(/(?<=^ {2})(?!help)[\w-]+/gm)
  t.ok(commands.includes('serve'))
  for (const name of ['', ...commands]) {
    const text = name ? await help(name) : top
    t.match(text, new RegExp(`^Examples?:\n {2}consort ${name}`, 'm'), `${name}: an example`)
    t.ok(text.split('\n').length <= 40, `${name}: ${text.split('\n').length} lines`)
    t.notOk(text.includes('\x1b'), `${name}: no colour`)
  }
})
