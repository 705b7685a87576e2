import sharp from 'sharp'
import t from 'tap'
import { builtIn, column, near, numbers, reference } from './built-in-support.ts'
import { serve } from './support.ts'

const [WIDTH, HEIGHT, BACKGROUND, BOX] = [40, 20, [10, 200, 90], [10, 30, 70, 80]]
const EXPECTED = reference('images', { size: [WIDTH, HEIGHT], background: BACKGROUND, box: BOX })
const fileOf = (kind) => Buffer.from(EXPECTED[kind].file, 'base64')

const BYTES = 'output { name: "pixels" data_type: TYPE_UINT8 }'
const BOXES = 'input { name: "boxes" }'
const image = (parameters, more = '') =>
  builtIn('image', { width: WIDTH, height: HEIGHT, layout: 'HWC', background: BACKGROUND, ...parameters }, more)
/** Crops each box to one grey pixel, scores it with a model of two rows, and gives the two brightest boxes. */
function brightest(cropper, picker, maxBatchSize, forEach) {
  const config = `platform: "ensemble" max_batch_size: ${maxBatchSize}
    input [{ name: "file" data_type: TYPE_STRING dims: [1] }, { name: "boxes" data_type: TYPE_FP32 dims: [-1, 4] }]
    output { name: "best" data_type: TYPE_FP32 dims: [-1, 4] }
    ensemble_scheduling { step [
      { model_name: "${cropper}" output_map { key: "pixels" value: "crops" }
        input_map [{ key: "file" value: "file" }, { key: "boxes" value: "boxes" }] },
      { model_name: "score" ${forEach}
        input_map { key: "token_vectors" value: "crops" } output_map { key: "embedding" value: "scores" } },
      { model_name: "${picker}" output_map { key: "top_candidates" value: "best" }
        input_map [{ key: "scores" value: "scores" }, { key: "candidates" value: "boxes" }] }] }`
  return { config }
}
const DOT = { width: 1, height: 1, channels: 'L' }
const PICK = 'input [{ name: "scores" dims: [-1, 1] }, { name: "candidates" data_type: TYPE_FP32 dims: [-1, 4] }]'

const { infer, statistics, runtime } = await serve(
  t,
  {
    cover: image({}, BYTES),
    contain: image({ resize: 'contain' }, BYTES),
    stretch: image({ resize: 'stretch' }, BYTES),
    box: image({ resize: 'stretch', max_boxes: 4 }, `${BYTES} ${BOXES}`),
    fractions: image({ resize: 'stretch', box_units: 'fraction' }, `max_batch_size: 0 ${BYTES} ${BOXES}`),
    middle: image({ width: 20, height: 10, crop_fraction: 0.5 }, BYTES),
    imagenet: image({ width: 56, height: 56, crop_fraction: 0.875 }, BYTES),
    imagenet_boxes: image({ width: 56, height: 56, crop_fraction: 0.875 }, `${BYTES} ${BOXES}`),
    planes: image({ layout: 'CHW', channels: 'BGR', scale: '1/2', mean: '1, 2, 3', std: '4, 5, 6' }),
    grey: image({ channels: 'L' }),
    unscaled: image({ width: 120, height: 90 }, BYTES),
    huge: image({ width: 8192, height: 8192 }, BOXES),
    dots: image(DOT, BOXES),
    dot_rows: image(DOT, `max_batch_size: 0 ${BOXES}`),
    score: builtIn(
      'pool',
      { normalize: false },
      'max_batch_size: 2 input { name: "token_vectors" dims: [1, 1, 1] reshape { shape: [1, 1] } }',
    ),
    pick: builtIn('top_k', { k: 2 }, PICK),
    pick_rows: builtIn('top_k', { k: 2 }, `max_batch_size: 0 ${PICK}`),
    by_slices: brightest('dots', 'pick', 4, 'for_each: "crops"'),
    by_rows: brightest('dot_rows', 'pick_rows', 0, ''),
    batched: image(
      { max_pixels: 200 * 200 },
      'max_batch_size: 64 dynamic_batching { preferred_batch_size: 16 max_queue_delay_microseconds: 60000000 }',
    ),
  },
  { memoryBudget: 2 ** 26 },
)

const pixels = async (model, file, more) => (await infer(model, { file: column([file]), ...more })).outputs.pixels
const boxes = (...list) => ({ boxes: { shape: [1, list.length, 4], data: list.flat() } })
const meanError = (actual, expected) =>
  expected.reduce((sum, value, at) => sum + Math.abs(value - actual[at]), 0) / actual.length

t.test('every kind of file, resized in every way, is close to what Pillow makes of it', async (t) => {
  for (const [kind, expected] of Object.entries(EXPECTED)) {
    for (const way of ['cover', 'contain', 'stretch', 'box']) {
      const { data } = await pixels(way, fileOf(kind), way === 'box' ? boxes(BOX) : {})
      const error = meanError(data, expected[way])
      // Pillow ignores how inks print.
      t.ok(error < (kind === 'CMYK' ? 30 : 3), `${kind}, ${way}`, { error })
    }
  }
})

t.test('a flawed file gives the pixels that Pillow reads, and a cut one is refused', async (t) => {
  const splice = (file, at, count, ...bytes) => Buffer.from([...file].toSpliced(at, count, ...bytes))
  const png = fileOf('PNG')
  const files = { 'PNG checksum': splice(png, -16, 4, 0, 0, 0, 0), 'PNG cut': png.subarray(0, -300) }
  for (const kind of ['grey JPEG', 'progressive JPEG']) {
    const file = fileOf(kind)
    const [table, scan] = [file.indexOf('ffdb', 0, 'hex'), file.indexOf('ffda', 0, 'hex')]
    Object.assign(files, {
      [`${kind}, scan header of zeros`]: splice(file, scan + file[scan + 3] - 1, 3, 0, 0, 0),
      [`${kind}, stray bytes`]: splice(file, table, 0, 0, 1, 2),
      [`${kind}, bytes before the end`]: splice(file, -2, 0, ...Array(40).fill(1)),
      [`${kind}, unknown JFIF version`]: splice(file, 11, 1, 3),
      [`${kind}, stray bytes, cut`]: splice(file, table, 0, 0, 1, 2).subarray(0, -100),
    })
  }
  const encoded = Object.entries(files).map(([name, file]) => [name, file.toString('base64')])
  for (const [name, expected] of Object.entries(reference('read', Object.fromEntries(encoded)))) {
    t.equal(expected === null, name.endsWith('cut'), `Pillow on ${name}`)
    if (expected) near(t, (await pixels('unscaled', files[name])).data, expected, 2, name)
    else await t.rejects(pixels('unscaled', files[name]), { code: 'INVALID_ARG' }, name)
  }
})

t.test('16 bits with alpha are as 8 bits with alpha', async (t) => {
  for (const [kind, space] of [
    ['alpha', 'rgb16'],
    ['grey and alpha', 'grey16'],
  ]) {
    const deep = await sharp(fileOf(kind)).toColourspace(space).png().toBuffer()
    near(t, (await pixels('cover', deep)).data, numbers(await pixels('cover', fileOf(kind))), 3, space)
  }
})

t.test('the crop, the layout, the channels and the scaling', async (t) => {
  const file = fileOf('PNG')
  const plain = numbers(await pixels('cover', file))
  const places = [...Array(WIDTH * HEIGHT).keys()]

  const isMiddle = (at) => at % WIDTH >= 10 && at % WIDTH < 30 && at >= 5 * WIDTH && at < 15 * WIDTH
  const middle = places.filter(isMiddle).flatMap((at) => plain.slice(3 * at, 3 * at + 3))
  t.strictSame(numbers(await pixels('middle', file)), middle)

  const planes = await pixels('planes', file)
  t.strictSame(planes.shape, [1, 3, HEIGHT, WIDTH])
  const scaled = [0, 1, 2].flatMap((plane) =>
    places.map((at) => (plain[3 * at + 2 - plane] / 2 - 1 - plane) / (4 + plane)),
  )
  near(t, planes.data, scaled, 1e-5, 'BGR planes')

  const luma = places.map((at) => (0.299 * plain[3 * at] + 0.587 * plain[3 * at + 1] + 0.114 * plain[3 * at + 2]) / 255)
  near(t, (await pixels('grey', file)).data, luma, 0.51 / 255, 'grey')
})

t.test("a sharp picture is scaled and cropped to the very pixels that transformers' processors take", async (t) => {
  // Scaled to 64, the longer sides are 85.3, 95.5, 96.9 and 85.3. The first is large enough for the decoder to halve it.
  const sizes = [
    [320, 240],
    [191, 128],
    [109, 72],
    [120, 160],
  ]
  for (const [at, expected] of reference('cropped', { sizes, side: 64, crop: 56 }).entries()) {
    const file = Buffer.from(expected.file, 'base64')
    const whole = await pixels('imagenet', file)
    near(t, whole.data, expected.pixels, 3, `${sizes[at]}`)
    t.strictSame(numbers(await pixels('imagenet_boxes', file, boxes([0, 0, ...sizes[at]]))), numbers(whole), 'as a box')
  }
})

t.test('boxes', async (t) => {
  const file = fileOf('PNG')
  const crops = async (...list) => numbers(await pixels('box', file, boxes(...list)))
  const [whole, part] = [await crops([0, 0, 120, 90]), await crops(BOX)]
  t.strictSame(await crops(BOX, [-5, -1e9, 500, 90.4]), [...part, ...whole], 'in order, and clipped')
  t.strictSame(await crops([120, 90, 120, 90]), await crops([119, 89, 120, 90]), 'no area')
  t.strictSame((await pixels('box', file, boxes())).shape, [1, 0, HEIGHT, WIDTH, 3])

  const two = { file: column([fileOf('alpha'), file]), boxes: { shape: [2, 1, 4], data: [0, 0, 9, 9, ...BOX] } }
  t.strictSame(numbers((await infer('box', two)).outputs.pixels).slice(part.length), part, 'each file has its own')

  const shares = { shape: [1, 4], data: BOX.map((edge, at) => edge / (at % 2 ? 90 : 120)) }
  const rows = await pixels('fractions', file, { file: { shape: [1], data: [file] }, boxes: shares })
  t.strictSame([rows.shape, numbers(rows)], [[1, HEIGHT, WIDTH, 3], part])

  const refused = (promise, message) => t.rejects(promise, { code: 'INVALID_ARG', message })
  await refused(crops(BOX, [0, NaN, 1, 1]), /box 1 of file 0 is \[0, NaN, 1, 1\], but its edges must be finite/)
  await refused(crops([0, 0, Infinity, 1]), /must be finite/)
  await refused(crops([9, 0, 8, 1]), /left <= right/)
  await refused(crops([0, 91, 5, 95]), /outside its image of 120 by 90/)
  await refused(crops(BOX, BOX, BOX, BOX, BOX), /5 boxes for a file, but 'max_boxes' is 4/)
  await refused(pixels('huge', file, boxes(BOX, BOX)), /over 1 GiB/)
  await t.rejects(pixels('huge', file, boxes(BOX)), { code: 'UNAVAILABLE', message: /would have .*--memory-budget/ })
})

t.test('of a strip of millions of pixels, the middle is kept', async (t) => {
  const [length, middle] = [8_000_000, 4_000_000]
  const levels = new Uint8Array(length).fill(200, middle - 10, middle + 10)
  const file = await sharp(levels, { raw: { width: length, height: 1, channels: 1 } })
    .png()
    .toBuffer()
  t.strictSame(new Set((await pixels('cover', file)).data), new Set([200]))
})

t.test('image steps hold none of the workers that small models share', async (t) => {
  const holding = (name) => runtime.workers().filter(({ models }) => models.includes(`${name}:1`))
  t.strictSame([holding('cover').length, holding('score').length], [2, 2])
  t.notOk(holding('cover').some(({ models }) => models.includes('score:1')))
})

t.test('crops go through for_each or split rows, and top_k takes their scores', async (t) => {
  const ramp = sharp(Uint8Array.from(Array(100).keys()), { raw: { width: 100, height: 1, channels: 1 } })
  const file = await ramp.png().toBuffer()
  for (const count of [0, 1, 100]) {
    const list = Array.from({ length: count }, (_, at) => [at, 0, at + 1, 1])
    const best = list.toReversed().slice(0, 2)
    for (const [model, batch] of [
      ['by_slices', [1]],
      ['by_rows', []],
    ]) {
      const inputs = {
        file: { shape: [...batch, 1], data: [file] },
        boxes: { shape: [...batch, count, 4], data: list.flat() },
      }
      const { outputs } = await infer(model, inputs)
      t.strictSame(
        [outputs.best.shape, numbers(outputs.best)],
        [[...batch, best.length, 4], best.flat()],
        `${model}, ${count}`,
      )
    }
  }
})

t.test('in a batch, each bad file fails alone', async (t) => {
  const noise = (width, height) =>
    sharp({ create: { width, height, channels: 3, noise: { type: 'gaussian', mean: 128, sigma: 30 } } })
  const cut = async (image) => (await image.toBuffer()).subarray(0, -300)
  const flipped = Buffer.from(fileOf('PNG')).fill(7, 200, 220)
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
  const unreadable = [
    '',
    svg,
    `RIFF    WEBP${svg}`,
    `${t.testdir({ 'a.png': fileOf('PNG') })}/a.png`,
    await noise(9, 9).gif().toBuffer(),
    await noise(9, 9).tiff().toBuffer(),
    Buffer.from('ffd8ff', 'hex'),
    flipped,
    // The part that is missing lies outside the crop.
    await cut(noise(100, 300).jpeg()),
    await cut(noise(100, 300).png()),
    await cut(noise(100, 300).webp()),
    await cut(noise(40, 900).jpeg()),
    await cut(noise(40, 900).png()),
  ]
  const files = [fileOf('PNG'), ...unreadable, await noise(201, 200).jpeg().toBuffer(), fileOf('PNG')]
  const results = await Promise.allSettled(files.map((file) => pixels('batched', file)))
  t.strictSame(results.pop().value, results.shift().value)
  t.match(results.pop().reason, { code: 'INVALID_ARG', message: /201 by 200 pixels, but 'max_pixels' is 40000/ })
  for (const [at, { reason }] of results.entries()) {
    t.match(reason, { code: 'INVALID_ARG', message: /file 0 is not a readable JPEG, PNG or WebP/ }, `file ${at}`)
  }
  t.match(statistics('batched'), { execution_count: 1, inference_count: 2 })
})
