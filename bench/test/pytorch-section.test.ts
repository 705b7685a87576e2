import { spawnSync } from 'node:child_process'
import t from 'tap'
import { NEEDS_FRAMEWORKS } from '../../packages/runtime/test/frameworks-support.ts'
import { fromRoot } from '../servers.ts'

t.test('the pytorch section prints both rates, their ratio and its target', NEEDS_FRAMEWORKS, async (t) => {
  const args = '--import=tsx bench/main.ts --sections pytorch --warm-up 1 --seconds 1 --rounds 1'.split(' ')
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: fromRoot(''), encoding: 'utf8' })
  t.equal(status, 0, stderr)
  t.match(stdout, /^resnet18 +consort( +[\d,.]+){4} +0\.90$/m)
  t.match(stdout, /^resnet18 +bare loop( +[\d,.]+){3}$/m)
})
