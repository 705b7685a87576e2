// `consort add` and `serve --model`, against a hub on loopback.
import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { NEEDS_LLAMA, smolLmFolder } from '../../../scripts/llama.ts'
import { embedder, embedderGraph, gguf, startHub, writeFiles } from '../../hub/test/support.ts'
import { addGraph, onnx, repository, until } from '../../runtime/test/support.ts'
import { COMMAND, FREE_PORTS, launch } from './support.ts'

const MODELS = {
  'a/tiny': { revisions: { main: embedder(7) } },
  'a/chat': { revisions: { main: { 'a.gguf': gguf('x'.repeat(9999)) } } },
}

/** `limit` is a command of the shell that runs first. */
function run(args, env, limit = ':') {
  const line = ['-c', `${limit}; exec "$@"`, 'sh', process.execPath, COMMAND, ...args]
  return new Promise((resolve) => {
    execFile('sh', line, { env }, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }))
  })
}

async function start(t, flags, env) {
  const server = launch(t, ['serve', ...flags, ...FREE_PORTS], { env })
  const url = `http://127.0.0.1:${(await server.logged(/Started HTTPService/)).port}`
  const post = async (path, body) => (await fetch(url + path, { method: 'POST', body })).json()
  const embed = async (model) => (await post('/v1/embeddings', JSON.stringify({ model, input: 'a' }))).data[0].embedding
  return { ...server, url, post, embed }
}

t.test(
  'add writes folders that pass check, that a polling server loads, and that answer the call it prints',
  async (t) => {
    const { env } = await startHub(t, MODELS)
    const folder = repository(t)
    const server = await start(t, ['--model-repository', folder, '--watch'], env)
    const { status, stdout } = await run(['add', 'a/tiny', '--model-repository', folder, '--as', 'mine'], env)
    t.equal(status, 0)
    t.match(stdout, `consort serve --model-repository ${folder}\n`)
    await until(async () => (await fetch(`${server.url}/v2/models/mine/ready`)).ok)
    const [, path, body] = /curl localhost:8000(\S+) .* -d '(.*)'/.exec(stdout)
    t.equal((await server.post(path, body)).data[0].embedding[1], 7)
    t.same(await server.embed('a/tiny'), [3, 7])
    t.same(
      server.log().filter(({ level }) => level === 'error' || level >= 50),
      [],
    )
    t.match(await run(['check', folder, '--strict'], env), { status: 0, stdout: /5 models: no errors, no warnings/ })
    t.match(await run(['add', 'a/tiny', '--model-repository', folder, '--as', 'mine'], env), {
      status: 1,
      stderr: /^error: cannot add a\/tiny: .*mine exists already/,
    })
  },
)

t.test('Ctrl-C and a failed write leave nothing in the repository, and a chat model asks for its engine', async (t) => {
  const hub = await startHub(t, MODELS)
  const folder = repository(t)
  const args = ['add', 'a/chat', '--model-repository', folder]
  const env = { ...hub.env, CONSORT_LLAMA_DIR: repository(t) }
  // A limit on the size of files stands in for a full disk.
  t.match(await run(args, env, 'ulimit -f 4'), { status: 1, stderr: /EFBIG/ })
  t.same(readdirSync(join(hub.home, 'huggingface/hub/models--a--chat/blobs')), [])

  const command = launch(t, args, { env })
  hub.send = (response) => response.write('GGUF', () => command.child.kill('SIGINT'))
  t.equal(await command.status, 130)
  t.same(readdirSync(folder), [])
  hub.send = undefined
  t.match(await run(args, env), { status: 0, stdout: /^ {2}consort install-llama\n {2}consort serve/m })
})

t.test('two servers fill the cache at once, and a later one needs no hub and sees a changed folder', async (t) => {
  const hub = await startHub(t, MODELS)
  const local = writeFiles(join(repository(t), 'local'), embedder(1))
  const flags = ['--model', 'a/tiny', '--model', local, '--model', 'a/tiny']
  const waiting = []
  hub.send = (response, bytes) => waiting.push(response) === 2 && waiting.forEach((one) => one.end(bytes))
  const own = repository(t, { own: onnx(addGraph()) })
  const [first, second] = await Promise.all(
    [[], ['--model-repository', own]].map((more) => start(t, [...flags, ...more], hub.env)),
  )
  for (const server of [first, second])
    t.same(
      [await server.embed('a/tiny'), await server.embed('local')],
      [
        [3, 7],
        [3, 1],
      ],
    )
  t.ok((await fetch(`${second.url}/v2/models/own/ready`)).ok)
  const cache = join(hub.home, 'consort/models')
  const states = () => readdirSync(cache).map((name) => readdirSync(join(cache, name)).length)
  t.same(states(), [1, 1])

  hub.requests.length = 0
  for (const mark of [2, 3]) {
    writeFiles(local, { 'onnx/model.onnx': embedderGraph(mark) })
    const later = await start(t, [...flags, '--model-control-mode=explicit'], hub.env)
    t.same(
      [await later.embed('tiny'), await later.embed('local')],
      [
        [3, 7],
        [3, mark],
      ],
    )
  }
  t.same(hub.requests, [])
  t.same(states(), [2, 1], 'only the last two states of the folder are kept')
  t.equal(readFileSync(join(local, 'vocab.txt'), 'utf8'), embedder()['vocab.txt'])
})

t.test('serve says which source is wrong, and a signal during a download ends it', async (t) => {
  const hub = await startHub(t, MODELS)
  const serve = (...sources) =>
    run(['serve', ...sources.flatMap((source) => ['--model', source]), ...FREE_PORTS], hub.env)
  t.match(await serve('a/tiny', './lost.gguf'), {
    status: 1,
    stderr: /cannot serve .\/lost.gguf: there is no such file/,
  })
  t.match(await serve('a/tiny', 'b/tiny'), { status: 1, stderr: /a\/tiny and b\/tiny would both be 'tiny'/ })
  t.same(hub.requests, [])

  const server = launch(t, ['--model', 'a/tiny', ...FREE_PORTS], { env: hub.env })
  hub.send = () => server.child.kill('SIGTERM')
  t.equal(await server.status, 0)
  t.equal(readdirSync(join(hub.home, 'consort/models'), { recursive: true }).length, 1, 'only an empty folder is left')
})

t.test('add converts a Llama in safetensors, and serve chats with the GGUF file', NEEDS_LLAMA, async (t) => {
  const [source, folder] = [await smolLmFolder(), repository(t)]
  const env = { ...process.env, XDG_CACHE_HOME: repository(t) }
  const add = (type) => run(['add', `${source}:${type}`, '--model-repository', folder, '--as', 'chat'], env)
  t.match(await add('Q4_K_M'), { status: 1, stderr: /converted only to :F32, :F16, :BF16, :Q8_0/ })
  const { stdout } = await add('q8_0')
  t.match(await run(['check', folder, '--strict'], env), { status: 0 })
  const server = await start(t, ['--model', join(folder, 'chat/1/model.gguf')], env)
  const [, path, body] = /curl localhost:8000(\S+) .* -d '(.*)'/.exec(stdout)
  const request = { ...JSON.parse(body), model: 'model', max_tokens: 1, temperature: 0 }
  t.equal((await server.post(path, JSON.stringify(request))).choices[0].message.content, 'Hello')
})
