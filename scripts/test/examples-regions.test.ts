import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import sharp from 'sharp'
import t from 'tap'
import { repository, row } from '../../packages/runtime/test/support.ts'
import { serveHttp } from '../../packages/server/test/support.ts'
import { EXAMPLES, SOURCES } from '../examples/catalog.ts'
import { downloaded, linkExamples, python, runManual } from './support.ts'

const { pipelines, steps } = EXAMPLES.find(({ pipelines }) => pipelines.includes('region_labels'))
const careful = ['image_classifier_ensemble', 'feature_extractor', 'classifier']
const folder = linkExamples(repository(t), [...pipelines, ...steps, ...careful])
const { port, client, statistics } = await serveHttp(t, folder)

// Above are grey rings, which ResNet-18 is sure are a coil, and below coloured waves, which it is unsure of.
const [width, height] = [500, 400]
const rgb = Uint8Array.from({ length: width * height * 3 }, (_, index) => {
  const [channel, x, y] = [index % 3, Math.floor(index / 3) % width, Math.floor(index / 3 / width)]
  const phase = y < 128 ? 0.3 * Math.hypot((x % 128) - 64, y - 64) : 0.05 * Math.hypot(x - 60 * channel, y - 200)
  return 128 + 100 * Math.sin(phase)
})
const file = await sharp(rgb, { raw: { width, height, channels: 3 } })
  .jpeg()
  .toBuffer()
const path = join(folder, 'cat.jpg')
writeFileSync(path, file)

// Each has the size that the model which answers it takes, since no two libraries scale quite alike.
const BOXES = [
  [0, 0, 128, 128],
  [10, 140, 234, 364],
  [130, 0, 258, 128],
  [270, 170, 494, 394],
]
const job = { weights: downloaded(SOURCES.resnet), labels: downloaded(SOURCES.imagenetLabels), path, boxes: BOXES }
const expected = python('reference.py', job, 'cascade')

const label = (file, boxes) =>
  client.infer('region_labels', {
    file: { ...row(file), datatype: 'BYTES' },
    boxes: { shape: [1, boxes.length, 4], data: Float32Array.from(boxes.flat()) },
  })

t.test('region_labels agrees with Pillow and NumPy, and is careful only where it has to be', async (t) => {
  t.strictSame(
    expected.map(({ careful }) => careful),
    [false, true, false, true],
  )
  // In no pattern that a batch of eight repeats.
  const hundred = Array.from({ length: 100 }, (_, index) => (index % 7 === 3 ? 1 : 0) + (index % 3 === 0 ? 2 : 0))
  for (const chosen of [[], [0], [1], hundred]) {
    const before = statistics('feature_extractor').inference_count
    const boxes = chosen.map((index) => BOXES[index])
    const { labels, confidences, careful } = (await label(file, boxes)).outputs
    const wanted = chosen.map((index) => expected[index])
    t.strictSame([labels.shape, confidences.shape, careful.shape], new Array(3).fill([1, chosen.length, 1]))
    t.strictSame(
      labels.data.map((bytes, index) => [Buffer.from(bytes).toString(), Boolean(careful.data[index])]),
      wanted.map(({ label, careful }) => [label, careful]),
    )
    const worst = Math.max(...wanted.map(({ confidence }, index) => Math.abs(confidence - confidences.data[index])))
    t.ok(worst < 1e-3, 'confidences', { worst })
    t.equal(statistics('feature_extractor').inference_count - before, wanted.filter(({ careful }) => careful).length)
  }
})

t.test("a bad image or box is the caller's error", async (t) => {
  await t.rejects(label(file.subarray(0, 2000), BOXES), { code: 'INVALID_ARG' })
  await t.rejects(label(file, [BOXES[0], [50, 50, 10, 10]]), { code: 'INVALID_ARG', message: /box 1/ })
})

t.test("the manual's command works", async (t) => {
  const { outputs } = JSON.parse(await runManual('/models/region_labels/', port, folder))
  t.match(outputs[0], { name: 'labels', shape: [1, 2, 1] })
})
