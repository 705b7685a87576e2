import { spawnSync } from 'node:child_process'
import t from 'tap'
import { NEEDS_FRAMEWORKS } from '../../packages/runtime/test/frameworks-support.ts'
import { textSource } from '../hub/texts.ts'
import { fromRoot } from '../servers.ts'

t.test('a seed gives the same texts, none twice, and mostly short ones', async (t) => {
  const take = (source) => Array.from({ length: 1000 }, () => source(2, 200))
  const texts = take(textSource(1))
  t.strictSame(take(textSource(1)), texts)
  t.equal(new Set(texts).size, texts.length)
  const lengths = texts.map((text) => text.split(' ').length).sort((a, b) => a - b)
  t.ok(lengths[0] >= 2 && lengths[999] <= 200 && lengths[500] > 15 && lengths[500] < 25)
})

t.test('the hub section adds its model, and prints its rate and target', NEEDS_FRAMEWORKS, async (t) => {
  const flags = '--sections hub --workloads queries --no-peers --warm-up 1 --seconds 1 --rounds 1'
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ['--import=tsx', 'bench/main.ts', ...flags.split(' ')],
    {
      cwd: fromRoot(''),
      env: { ...process.env, HF_HUB_CACHE: fromRoot('.cache/downloads/hub') },
      encoding: 'utf8',
    },
  )
  t.equal(status, 0, stderr)
  t.match(stdout, /^queries +32 +consort +texts( +[\d,.]+){3} +2\.00$/m)
})
