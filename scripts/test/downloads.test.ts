import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import t from 'tap'
import { linkAvailable } from '../examples/available.ts'
import { Hub } from '../examples/hub.ts'
import { prepare } from '../examples/prepare.ts'
import { showProgress } from '../examples/progress.ts'
import { fromRoot, runScript } from './support.ts'

process.env.no_proxy = '127.0.0.1'

const CONTENT = 'some weights'
const SHA256 = createHash('sha256').update(CONTENT).digest('hex')
const SOURCE = { repository: 'owner/model', path: 'a/weights', byteLength: CONTENT.length, sha256: SHA256 }
const EXAMPLE = { pipelines: ['example'], build: async (hub) => ({ 'step/1/weights': await hub.read(SOURCE) }) }

/** A mirror that answers with `handle`, and an empty workspace that uses it. */
async function setUp(t, handle, stallMs = 60_000) {
  const requests = []
  const server = createServer((request, response) => {
    requests.push(request.url)
    handle(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  const folder = t.testdir()
  const endpoint = `http://127.0.0.1:${server.address().port}/`
  const progress = () => ({ update() {}, end() {} })
  const hub = new Hub({ endpoint, cacheDirectory: join(folder, 'cache'), stallMs, progress })
  const workspace = { repository: join(folder, 'models'), stampDirectory: join(folder, 'stamps'), hub, recipe: 'one' }
  return { server, endpoint, requests, folder, workspace }
}

t.test('a file is downloaded once, and built again only when it or the recipe changes', async (t) => {
  const { requests, folder, workspace } = await setUp(t, (request, response) => {
    if (request.url === '/storage') response.end(CONTENT)
    else response.writeHead(302, { location: '/storage' }).end()
  })
  const built = join(folder, 'models/step/1/weights')
  const state = async (recipe = 'one') => (await prepare(EXAMPLE, { ...workspace, recipe })).state

  t.equal(await state(), 'built')
  t.equal(await state(), 'fresh')
  rmSync(built)
  t.equal(await state(), 'built')
  writeFileSync(built, 'cut')
  t.equal(await state(), 'built')
  t.equal(await state('two'), 'built')
  const made = async (madeFrom) => (await prepare({ ...EXAMPLE, madeFrom }, workspace)).state
  t.strictSame([await made('a page'), await made('a page'), await made('an edit')], ['built', 'fresh', 'built'])
  t.strictSame(requests, ['/owner/model/resolve/main/a/weights', '/storage'])

  writeFileSync(join(folder, 'cache', SHA256), 'some weightz')
  t.equal(await state('three'), 'built')
  t.equal(requests.length, 4, 'a damaged cache is not trusted')
  t.equal(readFileSync(built, 'utf8'), CONTENT)
})

t.test('a file that an example no longer has is removed with its empty folders, unless it was edited', async (t) => {
  const { workspace } = await setUp(t, () => {})
  const make = (...files) =>
    prepare(
      { ...EXAMPLE, madeFrom: files.join(), build: async () => Object.fromEntries(files.map((file) => [file, ''])) },
      workspace,
    )
  await make('kept/1/a', 'kept/1/b', 'gone/1/a', 'edited/a')
  writeFileSync(join(workspace.repository, 'edited/a'), 'mine')
  await make('kept/1/a')
  const left = readdirSync(workspace.repository, { recursive: true })
  t.strictSame(left.sort(), ['edited', 'edited/a', 'kept', 'kept/1', 'kept/1/a'])
})

t.test('a failed download says why and leaves nothing behind', async (t) => {
  const start = (response, then?) => response.writeHead(200, { 'content-length': CONTENT.length }).write('some', then)
  const cases = [
    ['bad checksum', (_, response) => response.end('some weightz'), new RegExp(`has SHA-256 \\w+, not ${SHA256}`)],
    ['too short', (_, response) => response.end('some'), /has SHA-256/],
    ['too long', (_, response) => response.end(CONTENT.repeat(2)), /of 12 bytes \(it is longer than that\)/],
    ['not found', (_, response) => response.writeHead(404).end(), /weights answered with status 404/],
    ['cut off', (request, response) => start(response, () => request.socket.end()), /failed after \d of 12 bytes/],
    ['stalled', (_, response) => start(response), /Timeout/, 200],
    ['silent', () => {}, /no answer from .*Timeout/, 200],
  ]
  for (const [title, handle, reason, stallMs] of cases) {
    await t.test(title, async (t) => {
      const { folder, workspace } = await setUp(t, handle, stallMs)
      t.match(await prepare(EXAMPLE, workspace), { state: 'missing', reason })
      t.strictSame(readdirSync(folder), [])
    })
  }
})

t.test('a mirror that does not answer is asked only once', async (t) => {
  const { requests, workspace } = await setUp(t, (request) => request.socket.destroy())
  await t.rejects(workspace.hub.read(SOURCE), /no answer from/)
  await t.rejects(workspace.hub.read({ ...SOURCE, path: 'other' }), /no answer from/)
  t.equal(requests.length, 1)
})

t.test('a fault in a builder is not taken for being offline', async (t) => {
  const { workspace } = await setUp(t, () => {})
  await t.rejects(prepare({ ...EXAMPLE, build: () => Promise.reject(new Error('fault')) }, workspace), /fault/)
})

t.test('progress counts up only on a terminal', async (t) => {
  const shown = (isTTY) => {
    let text = ''
    const progress = showProgress({ isTTY, write: (part) => (text += part) }, 'owner/model/a/weights', 2e6)
    for (const received of [1, 1e6, 1e6 + 1, 2e6]) progress.update(received)
    progress.end()
    return text
  }
  t.equal(shown(false), 'Downloading owner/model/a/weights (2.0 MB)\n')
  t.equal(shown(true), 'Downloading owner/model/a/weights (2.0 MB)   0%\b\b\b\b 50%\b\b\b\b100%\n')
})

t.test('offline, the command builds add/sub and names what is missing', async (t) => {
  const { server, endpoint, folder } = await setUp(t, () => {})
  await once(server.close(), 'close')
  const flags = ['--models', join(folder, 'models'), '--cache', join(folder, 'cache')]

  const { status, output } = await runScript('scripts/examples.ts', flags, { HF_ENDPOINT: endpoint })
  t.equal(status, 0)
  t.match(output, /Missing image_classifier_ensemble and photo_labels: no answer from .*ECONNREFUSED/)
  t.match(output, /Missing text_embedding/)
  t.match(output, /npm run setup/)
  t.ok(existsSync(join(folder, 'models/adder/1/model.onnx')))

  const strict = await runScript('scripts/examples.ts', [...flags, '--require-all'], { HF_ENDPOINT: endpoint })
  t.equal(strict.status, 1)
  t.notMatch(strict.output, /Built/)
})

t.test('the large downloads are asked for only with --large, or after it has succeeded', async (t) => {
  const { endpoint, requests, folder } = await setUp(t, (_, response) => response.writeHead(404).end())
  const mark = join(folder, 'large-examples')
  async function run(...more) {
    const flags = ['--models', join(folder, 'models'), '--cache', folder, ...more]
    const { status, output } = await runScript('scripts/examples.ts', flags, { HF_ENDPOINT: endpoint })
    const asked = requests.splice(0).some((path) => /cross-encoder|SmolLM/.test(path))
    return [status, asked, existsSync(mark), output.trim().split('\n').at(-1)]
  }
  t.match(await run(), [0, false, false, /search and answer \(363 MB\), run `npm run setup -- --large`/])
  t.match(await run('--large'), [1, true, false, /Missing search and answer: .* status 404/])
  writeFileSync(mark, '')
  t.match(await run(), [0, true, false, /Missing search and answer/])
})

t.test('what can be served is linked, without the examples that are missing', async (t) => {
  const { server, endpoint, folder } = await setUp(t, () => {})
  await once(server.close(), 'close')
  for (const name of [...readdirSync(fromRoot('models')), 'mine'])
    mkdirSync(join(folder, 'models', name), { recursive: true })
  const flags = ['--models', join(folder, 'models'), '--cache', folder, '--without-python', 'there is none']
  const { output } = await runScript('scripts/examples.ts', flags, { HF_ENDPOINT: endpoint })
  t.match(output, /Missing quick_label, careful_label and label_router: there is none/)
  const available =
    'accumulator adder counter ensemble_add_sub mine multiplier running_total slow_square slow_squares subtractor'
  t.strictSame(readdirSync(join(folder, 'available-models')), available.split(' '))

  linkAvailable(join(folder, 'models'), [], join(folder, 'available-models'))
  t.strictSame([existsSync(join(folder, 'available-models')), existsSync(join(folder, 'models/mine'))], [false, true])
})
