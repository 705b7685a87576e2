import { Consort } from 'consort'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import sharp from 'sharp'
import t from 'tap'
import { SOURCES } from '../examples/catalog.ts'
import { PYTHON } from '../python.ts'
import { downloaded, fromRoot, python } from './support.ts'

const consort = await Consort.open({ modelRepository: fromRoot('models'), python: PYTHON })
t.teardown(() => consort.close())

const column = (elements) => ({ shape: [elements.length, 1], data: elements })
const text = (bytes) => Buffer.from(bytes).toString()

function near(t, actual, expected, tolerance, title) {
  t.equal(actual.length, expected.length)
  const worst = expected.reduce((worst, value, index) => Math.max(worst, Math.abs(value - actual[index])), 0)
  t.ok(worst <= tolerance, title, { worst, tolerance })
}

/** Coloured waves. The shorter side is the one that the decoder scales to, so it only crops. */
function picture(width, height, frequency) {
  const rgb = Uint8Array.from({ length: width * height * 3 }, (_, index) => {
    const [channel, x, y] = [index % 3, Math.floor(index / 3) % width, Math.floor(index / 3 / width)]
    return 128 + 100 * Math.sin(frequency * Math.hypot(x - 60 * channel, y - 90))
  })
  return { rgb, width, height, image: () => sharp(rgb, { raw: { width, height, channels: 3 } }) }
}

/** What a NumPy ResNet-18 makes of the middle `side` of each picture. */
function classify(t, pictures) {
  const folder = t.testdir()
  const images = pictures.map(({ rgb, width, height, side }, index) => {
    const path = join(folder, `${index}.rgb`)
    writeFileSync(path, rgb)
    return { path, width, height, side }
  })
  const job = { weights: downloaded(SOURCES.resnet), labels: downloaded(SOURCES.imagenetLabels), images }
  return python('reference.py', job, 'classify')
}

t.test('ensemble_add_sub', async (t) => {
  const rows = (value) => ({ shape: [8, 16], data: Float32Array.from({ length: 128 }, (_, index) => value(index)) })
  const { outputs } = await consort.infer('ensemble_add_sub', { INPUT0: rows((n) => 3 * n), INPUT1: rows((n) => n) })
  t.strictSame(outputs.OUTPUT0, { datatype: 'FP32', ...rows((n) => 4 * n) })
  t.strictSame(outputs.OUTPUT1, { datatype: 'FP32', ...rows((n) => 2 * n) })
})

t.test('the image ensembles agree with a NumPy ResNet-18', async (t) => {
  const pictures = [picture(300, 236, 0.3), picture(236, 280, 0.05)]
  const expected = classify(t, pictures)

  for (const { pixels, probabilities, best } of expected) {
    const inputs = { input_image: { shape: [1, 3, 224, 224], data: pixels } }
    const { class_probabilities } = (await consort.infer('image_classifier_ensemble', inputs)).outputs
    t.strictSame(class_probabilities.shape, [1, 1000])
    near(t, Array.from(class_probabilities.data, Math.log), probabilities.map(Math.log), 1e-3, 'every class')

    const options = { classification: { class_probabilities: 5 } }
    const classes = (await consort.infer('image_classifier_ensemble', inputs, options)).outputs.class_probabilities
    t.strictSame(
      classes.data.map((entry) => text(entry).split(':').slice(1)),
      best.map(([index, label]) => [String(index), label]),
    )
  }

  const files = await Promise.all(pictures.map(({ image }) => image().png().toBuffer()))
  const { labels } = (await consort.infer('photo_labels', { file: column(files) })).outputs
  for (const [row, { probabilities, best }] of expected.entries()) {
    const lines = [...text(labels.data[row]).matchAll(/^ *([\d.]+)% (.+)$/gm)]
    t.strictSame(
      lines.map((line) => line[2]),
      best.map(([, label]) => label),
    )
    const percentages = best.map(([index]) => 100 * probabilities[index])
    near(
      t,
      lines.map((line) => Number(line[1])),
      percentages,
      0.06,
      'percentages',
    )
  }
})

for (const [decoder, pipeline] of [
  ['image_decoder', 'photo_labels'],
  ['thumbnail', 'label_router'],
]) {
  t.test(`${decoder} gives upright RGB whatever the file holds`, async (t) => {
    const decode = async (image) =>
      (await consort.infer(decoder, { file: column([await image.toBuffer()]) })).outputs.pixels.data
    const { image } = picture(300, 236, 0.02)
    const flat = (background, channels = 3, width = 40, height = 30) =>
      sharp({ create: { width, height, channels, background } })
    const cases = [
      ['WebP', image().webp({ lossless: true }), image(), 0],
      ['16 bits', image().toColourspace('rgb16').png(), image(), 0.02],
      ['EXIF rotation', image().rotate(-90).withMetadata({ orientation: 6 }).png(), image(), 0.02],
      ['a large JPEG', image().resize(1200).jpeg({ quality: 95 }), image(), 0.2],
      ['one channel', flat('#777').toColourspace('b-w').png(), flat('#777'), 0.02],
      ['one channel of 16 bits', flat('#777').toColourspace('grey16').png(), flat('#777'), 0.02],
      ['transparency', flat('#0000', 4).png(), flat('white'), 0],
      ['a thin strip', flat('red', 3, 1, 5000).png(), flat('red'), 0.02],
    ]
    for (const [title, actual, expected, tolerance] of cases) {
      near(t, await decode(actual), await decode(expected.png()), tolerance, title)
    }
  })

  t.test(`a bad image fails only its own request to ${pipeline}`, async (t) => {
    const { image } = picture(300, 236, 0.3)
    const good = await image().jpeg().toBuffer()
    const files = [good, 'not an image', '', good.subarray(0, good.length / 2), await image().tiff().toBuffer(), good]
    const results = await Promise.allSettled(files.map((file) => consort.infer(pipeline, { file: column([file]) })))
    t.strictSame(
      results.map((result) => result.reason?.code ?? result.status),
      ['fulfilled', 'INVALID_ARG', 'INVALID_ARG', 'INVALID_ARG', 'INVALID_ARG', 'fulfilled'],
    )
    t.match(results[1].reason.message, /file 0 is not a readable JPEG, PNG or WebP image/)
  })
}

/** Grey rings, which ResNet-18 takes for a coil and is sure of when they are wide. */
function rings(side, frequency) {
  const rgb = Uint8Array.from({ length: side * side * 3 }, (_, index) => {
    const [x, y] = [Math.floor(index / 3) % side, Math.floor(index / 3 / side)]
    return 128 + 100 * Math.sin(frequency * Math.hypot(x - side / 2, y - side / 2))
  })
  return {
    rgb,
    width: side,
    height: side,
    image: () => sharp(rgb, { raw: { width: side, height: side, channels: 3 } }),
  }
}

async function labels(model, pictures) {
  const files = await Promise.all(pictures.map(({ image }) => image().png().toBuffer()))
  return (await consort.infer(model, { file: column(files) })).outputs
}

function checkLabels(t, { label, confidence }, expected, tolerance) {
  t.strictSame(
    label.data.map(text),
    expected.map(({ best }) => best[0][1]),
  )
  const highest = expected.map(({ probabilities }) => Math.max(...probabilities))
  near(t, confidence.data, highest, tolerance, 'confidence')
}

t.test('quick_label agrees with a NumPy ResNet-18', async (t) => {
  const pictures = [picture(160, 128, 0.3), picture(128, 200, 0.05)].map((one) => ({ ...one, side: 128 }))
  checkLabels(t, await labels('quick_label', pictures), classify(t, pictures), 1e-4)
})

t.test('label_router asks the large model only about the images that the fast one is unsure of', async (t) => {
  // Each has the size that the model which answers it takes, so that the reference has nothing to scale.
  const [sure, unsure] = [rings(128, 0.3), picture(236, 236, 0.05)]
  const [fast, large] = classify(t, [{ ...sure, side: 128 }, unsure])
  t.ok(Math.max(...fast.probabilities) > 0.8)
  t.ok((await labels('quick_label', [unsure])).confidence.data[0] <= 0.8)

  const largeRows = () => consort.statistics('careful_label')[0].inference_count
  for (const pictures of [[sure], [unsure], [unsure, sure, unsure]]) {
    const before = largeRows()
    const outputs = await labels('label_router', pictures)
    const each = (ifSure, ifUnsure) => pictures.map((one) => (one === sure ? ifSure : ifUnsure))
    checkLabels(t, outputs, each(fast, large), 1e-4)
    t.strictSame(outputs.answered_by.data.map(text), each('quick_label', 'careful_label'))
    t.equal(largeRows() - before, pictures.filter((one) => one === unsure).length)
  }
})

t.test('text_embedding agrees with Python, alone and in a padded batch', async (t) => {
  const texts = ['A cat sits on the mat.', '', 'Ünïcode: ½ ﬁ Ελλάδα İstanbul 東京 🙂 a\0b', 'far too long '.repeat(200)]
  const job = { model: downloaded(SOURCES.minilm), tokenizer: downloaded(SOURCES.minilmTokenizer), texts }
  const expected = python('reference.py', job, 'embed')
  const run = async (model, texts) => (await consort.infer(model, { text: column(texts) })).outputs

  for (const [index, { embedding }] of expected.entries()) {
    near(t, (await run('text_embedding', [texts[index]])).embedding.data, embedding, 1e-5, `text ${index}`)
  }
  const batch = (await run('text_embedding', texts)).embedding
  t.strictSame(batch.shape, [4, 384])
  near(
    t,
    batch.data,
    expected.flatMap(({ embedding }) => embedding),
    1e-5,
    'the batch',
  )

  t.strictSame((await run('tokenizer', texts.slice(0, 2))).input_ids.shape, [2, expected[0].tokens], 'no more padding')
  t.strictSame((await run('tokenizer', texts)).input_ids.shape, [4, 256])
})

t.test("bad input to the text steps is the caller's error", async (t) => {
  const embed = (element) => consort.infer('text_embedding', { text: column(['fine', element]) })
  await t.rejects(embed(Uint8Array.of(0xff)), { code: 'INVALID_ARG', message: /text 1 is not UTF-8/ })
  await t.rejects(embed('a'.repeat(300_000)), { code: 'INVALID_ARG', message: /text 1 is longer than/ })
  const mismatched = {
    token_vectors: { shape: [1, 2, 384], data: new Float32Array(768) },
    attention_mask: { shape: [1, 1], data: [1] },
  }
  await t.rejects(consort.infer('pooling', mismatched), {
    code: 'INVALID_ARG',
    message: /'attention_mask' must be \[1,2\]/,
  })
})
