// `pool` and `top_k`, and how built-in steps share workers.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { builtIn, errorsOf, matrix, near, numbers, texts } from './built-in-support.ts'
import { addGraph, ensemble, onnx, serve, tensor } from './support.ts'

const LABELS = { 'labels.txt': 'ant\r\nbee\r\nçat\r\n' }
const { runtime, infer, statistics, log } = await serve(
  t,
  {
    mean: builtIn('pool', { normalize: false }),
    unit: builtIn('pool', {}, 'instance_group { kind: KIND_GPU }'),
    first: builtIn('pool', { mode: 'first', normalize: false }),
    last: builtIn('pool', { mode: 'last', normalize: false }),
    several: builtIn(
      'pool',
      { mode: 'max, mean_sqrt_len, weighted_mean', normalize: false },
      'input { name: "token_vectors" dims: [-1, 1] } input { name: "attention_mask" } input { name: "text_mask" }',
    ),
    top: builtIn('top_k', { k: 3 }),
    tags: builtIn('top_k', { sigmoid: true }),
    classes: builtIn('top_k', { k: 2, softmax: true, labels: 'labels.txt' }, '', LABELS),
    hits: builtIn('top_k', { k: 2 }, 'input { name: "scores" dims: [-1, 1] } input { name: "candidates" }'),
    boxes: builtIn(
      'top_k',
      { k: 2 },
      `max_batch_size: 0 input { name: "candidates" data_type: TYPE_INT16 dims: [-1, 2] }`,
    ),
    few_labels: builtIn('top_k', { labels: 'labels.txt' }, 'input { name: "scores" dims: [4] }', LABELS),
    no_labels: builtIn('top_k', { labels: 'labels.txt' }),
    add: onnx(addGraph(1, [-1, 2]), { inputs: [tensor('X', 'FP32', [2])], outputs: [tensor('Y', 'FP32', [2])] }),
    chain: ensemble(
      [
        { model: 'unit', inputs: { token_vectors: 'X' }, outputs: { embedding: 'a' } },
        { model: 'add', inputs: { X: 'a' }, outputs: { Y: 'b' } },
        { model: 'top', inputs: { scores: 'b' }, outputs: { top_scores: 'Y' } },
      ],
      { inputs: [tensor('X', 'FP32', [-1, 2])], outputs: [tensor('Y', 'FP32', [-1])] },
    ),
  },
  { exitOnError: false },
)

t.test('pool counts only the tokens that the mask keeps', async (t) => {
  const token_vectors = { shape: [3, 3, 2], data: [1, 2, 5, 6, NaN, 9, 9, 9, 0, 2, 0, 4, 1, 1, 1, 1, 1, 1] }
  const attention_mask = { shape: [3, 3], data: [1, 1, 0, 0, 1, 1, 0, 0, 0] }
  const pool = async (model, inputs = { token_vectors, attention_mask }) =>
    numbers((await infer(model, inputs)).outputs.embedding)
  t.strictSame(await pool('mean'), [3, 4, 0, 3, 0, 0])
  t.strictSame(await pool('first'), [1, 2, 0, 2, 0, 0])
  t.strictSame(await pool('last'), [5, 6, 0, 4, 0, 0])
  near(t, await pool('unit'), [0.6, 0.8, 0, 1, 0, 0], 1e-7, 'length 1')
  t.strictSame(await pool('mean', { token_vectors }), [NaN, Math.fround(17 / 3), 3, 5, 1, 1], 'no mask')
  t.strictSame(await pool('unit', { token_vectors: { shape: [1, 0, 2], data: [] } }), [0, 0], 'no token')
  await t.rejects(pool('mean', { token_vectors, attention_mask: matrix([[1], [1], [1]]) }), {
    code: 'INVALID_ARG',
    message: /'attention_mask' must be \[3,3\] to go with 'token_vectors' of \[3,3,2\], but is \[3,1\]/,
  })
})

t.test('pool concatenates its modes, and a prompt counts only for the positions', async (t) => {
  const { embedding } = (
    await infer('several', {
      token_vectors: { shape: [1, 5, 1], data: [99, 50, -2, -9, 99] },
      attention_mask: matrix([[0, 1, 1, 1, 0]]),
      text_mask: matrix([[0, 0, 1, 1, 0]]),
    })
  ).outputs
  t.strictSame(embedding.shape, [1, 3])
  near(t, numbers(embedding), [-2, -11 / Math.SQRT2, (2 * -2 + 3 * -9) / 5], 1e-6, 'the three modes')
})

t.test('sigmoid scores each class by itself', async (t) => {
  const { top_scores } = (await infer('tags', { scores: matrix([[0, Math.log(3), -Infinity]]) })).outputs
  near(t, numbers(top_scores), [0.75, 0.5, 0], 1e-6, 'probabilities')
})

t.test('top_k equals a stable sort with NaN last', async () => {
  const score = fc.constantFrom(NaN, -Infinity, -1, -0, 0, 1, 2, 3, Infinity)
  const property = fc.asyncProperty(fc.array(score, { maxLength: 30, size: 'max' }), async (scores) => {
    const rows = [scores, scores.toReversed()]
    const rank = (value) => (Number.isNaN(value) ? -99 : Math.max(-9, Math.min(value, 9)))
    const best = rows.map((row) => [...row.keys()].sort((a, b) => rank(row[b]) - rank(row[a])).slice(0, 3))
    const { top_indices, top_scores } = (await infer('top', { scores: matrix(rows) })).outputs
    assert.deepEqual({ shape: top_indices.shape, data: numbers(top_indices) }, matrix(best))
    assert.deepEqual(
      numbers(top_scores),
      best.flatMap((indices, row) => indices.map((at) => rows[row][at])),
    )
  })
  await fc.assert(property, { seed: 7, numRuns: 200 })
})

t.test('softmax is over the whole row, and labels follow the indices', async (t) => {
  const rows = [
    [1000, 1000 + Math.log(6), 1000 + Math.log(3)],
    [NaN, 0, 0],
    [Infinity, 5, Infinity],
  ]
  const { top_scores, top_labels } = (await infer('classes', { scores: matrix(rows) })).outputs
  near(t, top_scores.data, [0.6, 0.3, 0.5, 0.5, 0.5, 0.5], 1e-4, 'probabilities')
  t.strictSame(texts(top_labels), ['bee', 'çat', 'bee', 'çat', 'ant', 'çat'])

  const tooFew = /'scores' has 4 classes, but labels.txt has 3 labels/
  await t.rejects(infer('classes', { scores: matrix([[1, 2, 3, 4]]) }), { code: 'INVALID_ARG', message: tooFew })
  t.match(errorsOf(log, 'few_labels'), tooFew)
  t.match(errorsOf(log, 'no_labels'), /there is no labels.txt in/)
})

t.test('candidates are picked by the same indices', async (t) => {
  const pick = async (model, scores, candidates) => (await infer(model, { scores, candidates })).outputs.top_candidates
  const scores = { shape: [2, 3, 1], data: [1, 3, 2, 9, 7, 8] }
  const picked = await pick(
    'hits',
    scores,
    matrix([
      ['a', 'b', 'c'],
      ['d', 'e', 'f'],
    ]),
  )
  t.strictSame(
    [picked.shape, texts(picked)],
    [
      [2, 2],
      ['b', 'c', 'd', 'f'],
    ],
  )
  t.strictSame((await pick('hits', { shape: [1, 0, 1], data: [] }, matrix([[]]))).shape, [1, 0])
  await t.rejects(pick('hits', scores, matrix([['a'], ['b']])), { code: 'INVALID_ARG', message: /must be \[2,3\]/ })

  const slices = await pick(
    'boxes',
    { shape: [3], data: [1, 0, 2] },
    matrix([
      [1, 2],
      [3, 4],
      [5, 6],
    ]),
  )
  t.strictSame(slices, { datatype: 'INT16', shape: [2, 2], data: Int16Array.of(5, 6, 1, 2) })
})

t.test('they share the ONNX workers, and a chain through them gives the same answer every time', async (t) => {
  const answers = new Set()
  for (let run = 0; run < 700; run++) {
    answers.add(numbers((await infer('chain', { X: { shape: [1, 1, 2], data: [0, 4] } })).outputs.Y).join())
  }
  t.strictSame([...answers], ['2,1'])
  t.equal(statistics('add').inference_count, 700)
  t.ok(runtime.workers().every(({ models }) => models.includes('add:1')))
})
