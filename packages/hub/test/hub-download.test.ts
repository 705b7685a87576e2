import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import t from 'tap'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { NEEDS_FRAMEWORKS } from '../../runtime/test/frameworks-support.ts'
import { repository, until } from '../../runtime/test/support.ts'
import { add, commitOf, embedder, gguf, modules, startHub, writeFiles } from './support.ts'

const WEIGHTS = gguf('0123456789'.repeat(30_000))
const POOLED = { ...embedder(), 'modules.json': modules('Transformer', 'Pooling'), '1_Pooling/config.json': {} }
const QUANTISED = {
  'Chat-Q4_K_M.gguf': gguf('four'),
  'Chat-UD-Q4_K_M.gguf': gguf('dynamic'),
  'chat.f16.gguf': gguf('half'),
  'mmproj-f16.gguf': gguf('projector'),
  'Q8_0/Chat-Q8_0-00002-of-00002.gguf': gguf('second'),
  'Q8_0/Chat-Q8_0-00001-of-00002.gguf': gguf('first'),
}
const OLD = { 'model.gguf': gguf('old') }
const MODELS = {
  'a/embedder': {
    revisions: { main: { ...embedder(), 'onnx/model_int8.onnx': 'x', 'model.py': '', 'pytorch_model.bin': '' } },
  },
  'a/pooled': { revisions: { main: POOLED } },
  'a/chat': { revisions: { main: { 'model.gguf': WEIGHTS }, 'refs/pr/1': OLD } },
  'a/Chat-GGUF': { revisions: { main: QUANTISED } },
  'a/private': { revisions: { main: { 'README.md': '', ...OLD } }, token: 'secret' },
  'a/gated': { revisions: { main: OLD }, token: 'secret', isGated: true },
  'a/outside': { revisions: { main: { '../../outside.gguf': gguf(''), '/outside.gguf': gguf('') } } },
}

async function setUp(t) {
  const hub = await startHub(t, MODELS)
  t.intercept(process, 'env', { value: hub.env })
  const folder = repository(t)
  const cache = join(hub.home, 'huggingface/hub')
  const weightsOf = (name, file = 'model.gguf') => readFileSync(join(folder, name, '1', file), 'utf8')
  const blobs = () => readdirSync(join(cache, 'models--a--chat/blobs'))
  return { hub, folder, cache, weightsOf, blobs }
}

t.test('only the files that are needed are downloaded, and only once', async (t) => {
  const { hub, folder } = await setUp(t)
  await add('a/embedder', folder)
  await add('a/embedder', folder, { as: 'again' })
  t.same(
    hub
      .downloads()
      .map((line) => line.split(/\w{40}\//)[1])
      .sort(),
    ['config.json', 'onnx/model.onnx', 'vocab.txt'],
  )
  t.match(readFileSync(join(folder, 'again/config.pbtxt'), 'utf8'), 'aliases: ["a/embedder"]')
})

t.test('a revision is a branch or a commit, also offline', async (t) => {
  const { hub, folder, weightsOf } = await setUp(t)
  await add(`a/chat@${commitOf(OLD)}`, folder, { as: 'commit' })
  await add('a/chat@refs/pr/1', folder, { as: 'branch' })
  await t.rejects(add('a/chat@v9', folder), /no such revision/)
  hub.env.HF_HUB_OFFLINE = '1'
  await add('a/chat@refs/pr/1', folder, { as: 'offline' })
  t.same(
    ['commit', 'branch', 'offline'].map((name) => weightsOf(name)),
    Array(3).fill(gguf('old')),
  )
  await t.rejects(add('a/chat', folder), /not in Hugging Face's cache, and HF_HUB_OFFLINE is set/)
})

t.test('the token comes from the environment or the file of a login, and goes only to the endpoint', async (t) => {
  const { hub, folder } = await setUp(t)
  await t.rejects(add('a/private', folder), /Check its name; if it is private, set HF_TOKEN/)
  await t.rejects(add('a/missing', folder), /Check its name/)
  await t.rejects(add('a/gated', folder), /it is gated: accept its terms .* set HF_TOKEN/)
  writeFiles(hub.home, { 'huggingface/token': 'secret\n' })
  await add('a/private', folder)
  hub.env.HF_TOKEN = 'wrong'
  await t.rejects(add('a/gated', folder), /it is gated: .* check that your token may read it/)
  hub.env.HF_TOKEN = 'sec\nret'
  await t.rejects(add('a/gated', folder), { message: "the hub's token has a space or a character that is not ASCII" })
  hub.env.HF_TOKEN = 'secret'
  await add('a/gated', folder)
  t.same(new Set(hub.elsewhere.map(({ authorization }) => authorization)), new Set([undefined]))
  t.same(readdirSync(folder), ['gated', 'private'])
})

t.test(
  'the cache serves offline, and when the hub is down, but never stands for a whole model when it has a part',
  async (t) => {
    const { hub, folder, cache } = await setUp(t)
    await add('a/embedder', folder)
    hub.send = (response) => response.destroy()
    await t.rejects(add('a/chat', folder), /model.gguf could not be downloaded/)
    const snapshot = (files) => ({
      'refs/main': 'f'.repeat(40),
      ...Object.fromEntries(
        Object.entries(files).map(([name, content]) => [`snapshots/${'f'.repeat(40)}/${name}`, content]),
      ),
    })
    writeFiles(join(cache, 'models--a--unlisted'), snapshot(embedder()))
    const tree = { format_version: 1, files: Object.fromEntries(Object.keys(POOLED).map((name) => [name, {}])) }
    writeFiles(join(cache, 'models--a--pooled'), { ...snapshot(embedder()), [`trees/${'f'.repeat(40)}.json`]: tree })

    hub.requests.length = 0
    hub.env.HF_HUB_OFFLINE = 'true'
    await add('a/embedder', folder, { as: 'offline' })
    await t.rejects(add('a/pooled', folder), /its modules.json is not in Hugging Face's cache/)
    await t.rejects(add('a/unlisted', folder), /does not tell whether it has a modules.json/)
    writeFiles(cache, { [`models--a--unlisted/.no_exist/${'f'.repeat(40)}/modules.json`]: '' })
    await add('a/unlisted', folder)
    t.same(hub.requests, [])

    delete hub.env.HF_HUB_OFFLINE
    hub.close()
    const steps = []
    await add('a/embedder', folder, { as: 'down', onStep: (step) => steps.push(step) })
    t.match(steps, [/cannot be reached .* the files in the cache are used/])
    await t.rejects(
      add('a/gated', folder),
      /not in Hugging Face's cache, and http:\S+ cannot be reached \(.*ECONNREFUSED/,
    )
  },
)

/** Sends up to `end`, and breaks the connection when the client has it all. */
function cutAt(end, progress) {
  return async (response, bytes, start) => {
    response.write(bytes.subarray(start, end))
    if (start < end) await until(() => progress.received >= end)
    response.destroy()
  }
}

t.test('a download that is cut short goes on from where it stopped, in the next run too', async (t) => {
  const { hub, folder, weightsOf, blobs } = await setUp(t)
  const progress = { received: 0, onProgress: (_, received, total) => Object.assign(progress, { received, total }) }
  hub.send = cutAt(100_000, progress)
  await t.rejects(add('a/chat', folder, progress), /model.gguf could not be downloaded .* Run the command again/)
  t.same(readdirSync(folder), [])
  t.match(blobs(), [/incomplete$/])

  const starts = []
  hub.send = (response, bytes, start) => {
    if (starts.push(start) === 1) cutAt(200_000, progress)(response, bytes, start)
    else response.end(bytes.subarray(start))
  }
  await add('a/chat', folder, progress)
  t.same(starts, [100_000, 200_000])
  t.equal(weightsOf('chat'), WEIGHTS)
  t.match(progress, { received: WEIGHTS.length, total: WEIGHTS.length })
  t.equal(blobs().length, 1)
})

t.test('a server that ignores a range, ends early or sends wrong bytes never spoils the cache', async (t) => {
  const { hub, folder, weightsOf, blobs } = await setUp(t)
  for (const wrong of [WEIGHTS.replace('5', '6'), WEIGHTS + WEIGHTS]) {
    hub.send = (response) => response.end(wrong)
    await t.rejects(add('a/chat', folder), /its checksum is wrong/)
    t.same(blobs(), [])
  }
  let count = 0
  hub.send = (response) => response.writeHead(200).end(++count === 1 ? WEIGHTS.slice(0, 1000) : WEIGHTS)
  await add('a/chat', folder)
  t.same([count, weightsOf('chat') === WEIGHTS], [2, true])
})

t.test('two downloads of one file at once both succeed', async (t) => {
  const { hub, folder, weightsOf, blobs } = await setUp(t)
  const waiting = []
  hub.send = (response, bytes) => {
    response.write(bytes.subarray(0, 1000))
    if (waiting.push(response) === 2) for (const one of waiting) one.end(bytes.subarray(1000))
  }
  await Promise.all(['one', 'two'].map((as) => add('a/chat', folder, { as })))
  t.ok(weightsOf('one') === WEIGHTS && weightsOf('two') === WEIGHTS)
  t.equal(blobs().length, 1)
})

t.test('a quantisation picks its GGUF files, and the choices are listed', async (t) => {
  const { hub, folder, weightsOf } = await setUp(t)
  const choices = 'End its name with one of :Q4_K_M, :UD-Q4_K_M, :F16, :Q8_0'
  await t.rejects(add('a/Chat-GGUF', folder), { message: `it has several GGUF files. ${choices}` })
  await t.rejects(add('a/Chat-GGUF:Q4', folder), { message: `it has no GGUF file for 'Q4'. ${choices}` })
  await t.rejects(add('a/embedder:Q8_0', folder), /leave out ':Q8_0'/)
  t.same(
    hub.downloads().filter((line) => line.endsWith('.gguf')),
    [],
  )
  await add('a/Chat-GGUF:q4_k_m', folder)
  await add('a/Chat-GGUF:chat.f16.gguf@main', folder, { as: 'half' })
  await add('a/Chat-GGUF@main:Q8_0', folder, { as: 'split' })
  const parts = [1, 2].map((part) => weightsOf('split', `model-0000${part}-of-00002.gguf`))
  t.same([weightsOf('Chat-GGUF'), weightsOf('half'), ...parts], ['four', 'half', 'first', 'second'].map(gguf))
  const config = readFileSync(join(folder, 'split/config.pbtxt'), 'utf8')
  t.match(config, 'default_model_filename: "model-00001-of-00002.gguf"')
  t.match(config, 'aliases: ["a/Chat-GGUF", "a/Chat-GGUF:Q8_0"]')
})

t.test('a name in the list of files cannot lead out of the cache', async (t) => {
  const { hub, folder } = await setUp(t)
  await t.rejects(add('a/outside', folder), /it has no config.json, modules.json or GGUF file/)
  t.same(hub.downloads(), [])
})

t.test("Python's library reads what Consort has downloaded, and the other way round", NEEDS_FRAMEWORKS, async (t) => {
  const { hub, folder } = await setUp(t)
  let sent = 0
  hub.send = (response, bytes) => (sent++, response.end(bytes))
  await add('a/chat', folder)
  const script = `
from huggingface_hub import scan_cache_dir, snapshot_download
assert snapshot_download('a/chat', local_files_only=True) == snapshot_download('a/chat')
snapshot_download('a/pooled')
assert not scan_cache_dir().warnings`
  await promisify(execFile)(FRAMEWORKS_PYTHON, ['-c', script], { env: { ...hub.env, HF_HUB_DISABLE_TELEMETRY: '1' } })
  await add('a/pooled', folder)
  hub.env.HF_HUB_OFFLINE = '1'
  await add('a/pooled', folder, { as: 'offline' })
  t.same(hub.downloads(), [...new Set(hub.downloads())], 'each small file came once')
  t.equal(sent, 2, 'and so did the weights of each model')
})
