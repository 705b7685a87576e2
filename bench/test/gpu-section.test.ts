import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { standInGpus } from '../../scripts/test/gpu-stand-in/index.ts'
import { checkReference, checkRows } from '../gpu/answers.ts'
import { measure } from '../gpu/measure.ts'
import { gpuWorkloads } from '../gpu/workloads.ts'
import { fromRoot } from '../servers.ts'

const onLinux = { skip: process.platform === 'linux' ? false : 'the stand-in is for Linux' }

function bench(flags: string[], env = {}) {
  const args = ['--import=tsx', 'bench/main.ts', '--sections', 'gpu', '--quick', '--no-triton', ...flags]
  return spawnSync(process.execPath, args, { cwd: fromRoot(''), env: { ...process.env, ...env }, encoding: 'utf8' })
}

function rowOf(stdout: string, workload: string, runBy: string) {
  const rows = stdout.split('\n').map((line) => line.split(/ {2,}/))
  const [, , rate, , , up, down, , ratio, target] = rows.find((cells) => cells[0] === workload && cells[1] === runBy)!
  const number = (cell) => Number(cell?.replace(/,| x/g, ''))
  return { rate: number(rate), bytes: [number(up), number(down)], ratio: number(ratio), target }
}

t.test('every way of running a workload gives the same answers, and only its own bytes cross', onLinux, async (t) => {
  const gpus = standInGpus(t)
  const { status, stdout, stderr } = bench(['--torch-python', join(t.testdir(), 'absent')])
  t.equal(status, 0, stdout + stderr)
  t.match(stdout, /^GPU 0 is GPU-a0/m)
  t.match(stdout, /^torch is skipped: there is no PyTorch with CUDA in .*absent/m)
  const [photo, pixels, maps, scores, best] = [32 * 32 * 3, 4 * 3 * 32 * 32, 4 * 32 * 8 * 8, 4 * 20, 4 * 5]
  const cases = [
    ['classify', photo, pixels + scores, best, '0.80'],
    ['features', 2 * photo, 2 * (pixels + maps + scores), 2 * best, '0.85'],
    ['embed', 8 * 8, 4 * 8 * 16, 4 * 16, '0.80'],
  ] as const
  for (const [name, input, between, output, target] of cases) {
    const [consort, bare] = [rowOf(stdout, name, 'consort'), rowOf(stdout, name, 'bare loop')]
    t.strictSame(consort.bytes, [input, output], name)
    for (const runBy of ['consort, budget 0', 'one by one']) {
      t.strictSame(rowOf(stdout, name, runBy).bytes, [input + between, between + output], `${name}: ${runBy}`)
    }
    t.ok(Math.abs(bare.ratio / (consort.rate / bare.rate) - 1) < 0.02 + 0.006 / bare.ratio, `${name}: its ratio`)
    t.equal(bare.target, target)
  }
  t.equal(rowOf(stdout, 'features', 'one by one').target, '3.00')
  t.equal(gpus.counters().pageableBytes, 0)
  t.strictSame(gpus.takeViolations(), [])
})

t.test('a workload that fails is reported, and the next is still tried', onLinux, async (t) => {
  standInGpus(t).failAllocations()
  const { status, stdout, stderr } = bench(['--workloads', 'classify', 'embed'])
  t.equal(status, 1)
  t.match(stdout, /^classify failed: the bare loop ended[^]*OUT_OF_MEMORY[^]*^embed failed: /m)
  t.match(stderr, 'there were failures in classify, embed')
})

t.test('a contender that fails drops out, and the others keep their figures', onLinux, async (t) => {
  standInGpus(t)
  const embed = gpuWorkloads('small').find(({ name }) => name === 'embed')
  const broken = { start: () => Promise.reject(new Error('it does not start')) }
  const results = await measure(embed, { seconds: 0.05, rounds: 2, warmUp: 0 }, undefined, broken)
  t.strictSame(results.pop(), { runBy: 'triton', failure: 'it does not start' })
  t.strictSame(
    results.map(({ sample }) => sample.perSecond > 0),
    [true, true, true, true],
  )
})

t.test('with no GPU the section says so, and needs no wrk', async (t) => {
  const { status, stdout, stderr } = bench([], { CUDA_VISIBLE_DEVICES: '', PATH: t.testdir() })
  t.equal(status, 0, stderr)
  t.match(stdout, 'The gpu section is skipped: this machine has no GPU.')
})

t.test("an answer may differ by FP16's rounding, but may not be another input's", async (t) => {
  const reference = [
    [10, 0.1],
    [9, 0.1],
  ]
  t.doesNotThrow(() => checkRows([[9.1, 0.2], reference[0]], reference, 1))
  t.throws(() => checkRows([reference[1]], reference), /input 0 has 9 at 0, not 10/)
  t.throws(() => checkRows([[10, NaN]], reference), /has NaN at 1/)
  t.throws(() => checkReference([reference[0], [10.1, 0.1]]), /do not depend on its inputs/)
  t.throws(() => checkReference([reference[0], [Infinity, 0]]), /not finite/)
})
