// The console as a user drives it: by the roles and names that a screen reader would say.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import axe from 'axe-core'
import { PYTHON } from '../../../scripts/python.ts'
import { until } from '../../runtime/test/support.ts'

export function drive(page) {
  const role = (kind, name) => page.getByRole(kind, { name, exact: true })
  const card = (name) => role('region', name)
  const send = () => role('button', 'Send').click()
  const status = () => card('Response').getByRole('status')

  return {
    role,
    card,
    send,
    status,
    async open(base, name) {
      await page.goto(`${base}#/models/${encodeURIComponent(name)}`)
      await role('heading', name).waitFor()
      await card('Request').waitFor()
    },
    /** Sends, and waits until that request has ended. */
    async ask() {
      await Promise.all([page.waitForResponse(/\/infer(_stream)?$/), send()])
      await status()
        .filter({ hasText: /Answered|item|Failed/ })
        .waitFor()
    },
    output: (name) => role('group', `Output ${name}`).locator('pre').allTextContents(),
    source: (input, name) => role('radiogroup', `Source of ${input}`).getByRole('radio', { name }).check(),
    include: (input) => page.getByRole('checkbox', { name: `Include ${input} ` }).check(),
    /** Runs the page's code in `cwd`, and gives what that prints. */
    async run(language, cwd, edit = (code) => code) {
      await role('radio', language).check()
      const block = role('group', 'The same call as code')
      await until(async () => (await block.textContent()).startsWith('import') === (language === 'Python'))
      const env = { ...process.env, no_proxy: '127.0.0.1', PYTHONUTF8: '1' }
      const args = ['-c', edit(await block.textContent())]
      return (await promisify(execFile)(language === 'curl' ? 'sh' : PYTHON, args, { cwd, env })).stdout
    },
    async violations() {
      if (!(await page.evaluate(() => 'axe' in globalThis))) await page.evaluate(axe.source)
      const { violations } = await page.evaluate(() =>
        globalThis.axe.run({ resultTypes: ['violations'], preload: false }),
      )
      return violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ target }) => target).join(', ')}`)
    },
  }
}
