import sharp from 'sharp'
import t from 'tap'
import { drawChart } from '../chart.ts'
import { Scores, TARGETS } from '../targets.ts'

const rate = (perSecond) => ({ perSecond })

t.test('scores are complete only with every target, each against its own contender', async (t) => {
  const scores = new Scores()
  const [python, ...others] = TARGETS
  for (const { label, against } of others) scores.record(label, against, rate(1), rate(2))
  t.equal(scores.record(python.label, 'floor', rate(1), rate(2)), '')
  t.equal(scores.record(python.label, 'triton', rate(1), undefined), '')
  t.notOk(scores.isComplete)
  t.equal(scores.record(python.label, 'triton', rate(8), rate(2)), '3.00')
  t.ok(scores.isComplete)
  t.strictSame(scores.list()[0], { target: python, ratio: 4 })
})

t.test('bars are to scale, and a near miss is shown as a miss', async (t) => {
  const [python, image] = TARGETS
  const svg = drawChart([
    { target: python, ratio: 6 },
    { target: image, ratio: 2.999 },
  ])
  const [long, short] = Array.from(svg.matchAll(/<rect x=.* width="(\d+)"/g), ([, width]) => Number(width))
  t.equal(long, 2 * short)
  t.match(svg, />6\.00<[^]*>target 3 met<[^]*>2\.99<[^]*>target 3 missed</)
  t.notMatch(svg, /floor/)
  t.equal((await sharp(Buffer.from(svg)).metadata()).format, 'svg')
})
