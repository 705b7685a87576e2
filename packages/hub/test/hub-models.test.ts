// Models that transformers and sentence-transformers have saved give here what they give there.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { CACHE } from '../../../scripts/examples/hub.ts'
import { FRAMEWORKS_PYTHON as python } from '../../../scripts/python.ts'
import { inspect } from '../../runtime/dist/index.js'
import { NEEDS_FRAMEWORKS, runWithFrameworks } from '../../runtime/test/frameworks-support.ts'
import { repository, serve } from '../../runtime/test/support.ts'
import { add, embedder, writeFiles } from './support.ts'

const REAL = 'sentence-transformers/all-MiniLM-L6-v2'
/** These have no ONNX file. The others are added with no Python. */
const EXPORTED = ['roberta', 'resnet']

const column = (data) => ({ shape: [data.length, 1], data })

function isClose(t, actual, expected, message, tolerance = 1e-4) {
  const flat = expected.flat()
  const error = Math.max(...flat.map((value, at) => Math.abs(value - actual[at])))
  t.ok(actual.length === flat.length && error <= tolerance, `${message}: off by ${error}`)
}

t.test('models that are added', NEEDS_FRAMEWORKS, async (t) => {
  Object.assign(process.env, { HF_HUB_CACHE: join(CACHE, 'hub'), HF_HUB_DISABLE_TELEMETRY: '1', OMP_NUM_THREADS: '1' })
  const [saved, folder] = [repository(t), repository(t)]
  await add(REAL, folder, { python, as: 'real' })
  const reference = await runWithFrameworks(new URL('models.py', import.meta.url), saved, REAL)
  const { texts, pairs, embeddings, labels, pixels } = reference
  for (const name of [...Object.keys(embeddings), ...Object.keys(labels), 'cross', 'cross_modules']) {
    await add(join(saved, name), folder, { python: EXPORTED.includes(name) ? python : './nowhere' })
  }
  const { infer, statistics } = await serve(t, folder)

  t.test('have configs with no findings, but for those about Triton', async (t) => {
    const { models } = await inspect({ modelRepository: folder })
    const findings = [...models.values()].flatMap(({ findings }) => findings)
    t.same(
      findings.filter(({ code }) => !code?.startsWith('triton')),
      [],
    )
  })

  t.test('embed as sentence-transformers does, alone and in a batch', async (t) => {
    for (const [name, byPrompt] of Object.entries(embeddings)) {
      for (const [prompt, expected] of Object.entries(byPrompt)) {
        const embed = async (some) => {
          const inputs = { text: column(some), ...(prompt && { prompt_name: column(some.map(() => prompt)) }) }
          return [...(await infer(name, inputs)).outputs.embedding.data]
        }
        const alone = []
        for (const text of texts) alone.push(...(await embed([text])))
        isClose(t, alone, expected, `${name} ${prompt}, alone`)
        isClose(t, await embed(Array(8).fill(texts).flat()), Array(8).fill(expected).flat(), `${name} ${prompt}`)
      }
    }
    const { outputs } = await infer('real', { text: column([...texts, texts[4].repeat(4)]) })
    isClose(t, outputs.embedding.data, reference.real, REAL)
    t.same([...outputs.num_input_tokens.data].slice(0, 2).concat(outputs.num_input_tokens.data.at(-1)), [5, 2, 256])
    const { inference_count: rows, execution_count: batches } = statistics('layers_model')
    t.ok(batches < rows, 'rows were batched')
  })

  t.test('score pairs as CrossEncoder does', async (t) => {
    const [query, document] = [0, 1].map((side) => column(pairs.map((pair) => pair[side])))
    for (const name of ['cross', 'cross_modules']) {
      isClose(t, (await infer(name, { query, document })).outputs.score.data, reference.scores, name)
    }
  })

  t.test("label texts and images as transformers' pipelines do", async (t) => {
    const image = column([readFileSync(join(saved, 'picture.png'))])
    for (const [name, rows] of Object.entries(labels)) {
      const isImage = name in pixels
      const { outputs } = await infer(name, isImage ? { image } : { text: column(texts) })
      const expected = rows.flatMap((row) => row.slice(0, name === 'softmax' ? 5 : undefined))
      t.same(
        outputs.labels.data.map(String),
        expected.map(({ label }) => label),
        name,
      )
      isClose(
        t,
        outputs.scores.data,
        expected.map(({ score }) => score),
        name,
        isImage ? 0.01 : 1e-4,
      )
      if (!isImage) continue
      const { data } = (await infer(`${name}_image`, { file: image })).outputs.pixels
      const range = Math.max(...pixels[name]) - Math.min(...pixels[name])
      isClose(t, data, pixels[name], `${name}'s pixels`, 0.03 * range)
    }
  })

  t.test('are refused if their export is wrong, or their weights are incomplete or not their own', async (t) => {
    t.match(reference.refusals, { padding: /differs from transformers/, weights: /also needs encoder.layer.0/ })
    const empty = repository(t)
    const withWeights = (files) => writeFiles(repository(t), { ...embedder(), 'onnx/model.onnx': undefined, ...files })
    for (const shard of ['../model.safetensors', 'pytorch_model.bin']) {
      const source = withWeights({ 'model.safetensors.index.json': { weight_map: { a: shard } } })
      await t.rejects(add(source, empty, { python }), /no safetensors file beside it/)
    }
    const custom = { model_type: 'own', auto_map: { AutoConfig: 'own.Config', AutoModel: 'own.Model' } }
    const source = withWeights({
      'config.json': { ...embedder()['config.json'], ...custom },
      'own.py': `open(${JSON.stringify(join(empty, 'ran'))}, 'w')`,
      'model.safetensors': '',
    })
    await t.rejects(add(source, empty, { python }), /could not be exported to ONNX: .*its own code/)

    const stop = new AbortController()
    const onStep = () => setImmediate(() => stop.abort(new Error('stopped')))
    await t.rejects(add(join(saved, 'roberta'), empty, { python, signal: stop.signal, onStep }), /stopped/)
    t.same(readdirSync(empty), [])
  })
})
