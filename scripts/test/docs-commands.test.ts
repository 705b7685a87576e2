// Runs the shell commands of every page as a reader would, each page in a folder of its own.
// A page's calls go to the last server that it started, or else to one on the examples.
import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, join } from 'node:path'
import { promisify } from 'node:util'
import sharp from 'sharp'
import t from 'tap'
import { COMMAND, FREE_PORTS } from '../../packages/cli/test/support.ts'
import { repository, until } from '../../packages/runtime/test/support.ts'
import { certify } from '../../packages/server/test/certificates.ts'
import { PAGES } from './docs-snippets/blocks.ts'
import { blocksIn, commandsOf, isShown } from './docs-snippets/commands.ts'
import { fromRoot, linkExamples } from './support.ts'

/** The page, some words of the one block, and why it is not run here or what runs it. */
const NOT_RUN = [
  ['README.md', 'npm start', 'CI is set-up and `npm test`; the shared server below is what `npm start` runs'],
  ['README.md', 'consort serve --model sentence', 'examples-from-hub.test.ts'],
  ['README.md', '/v1/embeddings', 'examples-from-hub.test.ts'],
  ['README.md', 'npm install', '`npm run check:package`'],
  ['docs/install.md', 'pip install numpy', 'needs a registry; set-up does the same'],
  ['docs/python.md', 'pip install', 'needs a registry'],
  ['docs/examples.md', 'npm run setup -- --large', 'downloads; set-up fetches the same before the tests'],
  ['docs/examples.md', '/models/search/', 'examples-search.test.ts'],
  ['docs/examples.md', '/v1/rerank', 'examples-search.test.ts'],
  ['docs/examples.md', '/models/answer/', 'examples-search.test.ts'],
  ['docs/hub.md', 'consort add', 'downloads; add.test.ts runs it against a hub on loopback'],
  ['docs/hub.md', 'consort serve --model', 'downloads; add.test.ts runs it against a hub on loopback'],
  ['docs/language-models.md', 'consort install-llama', 'downloads; set-up runs it before the tests'],
  ['docs/bench.md', 'consort bench text_embedding', "takes a minute; the command's own tests do short runs"],
  ['docs/bench.md', '-- --gpus', 'needs a GPU'],
  ['docs/devices.md', 'consort install-cuda', 'downloads 1.5 GB; cuda-install.test.ts uses small wheels'],
  ['docs/compatibility.md', 'npm run test:triton', 'CI runs it'],
  ['docs/compatibility.md', 'perf_analyzer -m', '`npm run test:triton` has its own runs of it'],
  ['docs/operations.md', 'docker build', "needs Docker; manifests.test.ts tries the image's command"],
  ['docs/operations.md', 'kubectl apply -k', 'needs a cluster; manifests.test.ts validates the files'],
  ['docs/operations.md', 'kubectl apply -f', 'needs a cluster; manifests.test.ts validates the files'],
]
/** All that a block finds on its PATH, so one that wants to install or deploy something fails until it is listed. */
const PROGRAMS = ['cat', 'curl', 'head', 'mkdir', 'openssl', 'perl', 'seq', 'tail', 'wc']
/** A page's own `./models`, which is quicker to load than all the examples. */
const LIGHT = ['ensemble_add_sub', 'adder', 'subtractor', 'slow_squares', 'counter', 'slow_square', 'classifier']
const TEXT = ['text_embedding', 'tokenizer', 'minilm', 'pooling']
const FIRST = 'docs/first-pipeline.md'

/** `serve` takes the shell's place, on free ports. The default server of `infer` is the page's. */
const PRELUDE = `
set -e -o pipefail
consort() {
  local PATH=$FULL_PATH
  case " $* " in
    ' serve '* | ' --model-'*) exec "$NODE" "$CLI" "$@" --host 127.0.0.1 ${FREE_PORTS.join(' ')} ;;
    *' --url'* | *' -u '* | *' --model-repository'*) ;;
    ' infer '* | ' bench '*) set -- "$@" --url "$SERVER" ;;
  esac
  "$NODE" "$CLI" "$@"
}
generate() { PATH=$FULL_PATH "$ROOT/node_modules/.bin/tsx" "$ROOT/scripts/generate.ts" "$@"; }
curl() { command curl --no-progress-meter --write-out '%{stderr}HTTP status %{http_code}\\n' "$@"; }
`

const which = (program) => execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim()
const bash = which('bash')
const bin = repository(t)
for (const program of PROGRAMS) symlinkSync(which(program), join(bin, program))

const collector = createServer((request, response) => request.resume().on('end', () => response.end()))
await once(collector.listen(0, '127.0.0.1'), 'listening')
t.teardown(() => collector.close())

const picture = { width: 320, height: 260, channels: 3, background: 'orange' }
const photograph = await sharp({ create: picture }).jpeg().toBuffer()

/** Has the files that a page takes for granted, or for the first pipeline those that it shows. */
function folderFor(t, page, scripts) {
  const folder = repository(t)
  if (page === FIRST) return folder
  mkdirSync(join(folder, 'models'))
  linkExamples(join(folder, 'models'), [...LIGHT, ...(/text_embedding|search/.test(scripts) ? TEXT : []), '.large'])
  symlinkSync(fromRoot('.venv'), join(folder, '.venv'))
  writeFileSync(join(folder, 'cat.jpg'), photograph)
  if (scripts.includes('.crt')) {
    const authority = certify(folder, 'ca')
    certify(folder, 'server', authority)
  }
  return folder
}

/** Writes each block that starts with its own path, once the page's `mkdir` has made room for it. */
function writeFiles(page, folder) {
  for (const { code } of blocksIn(page)) {
    const [, path] = /^(?:#|\/\/) (models\/\S+)\n/.exec(code) ?? []
    if (path && !existsSync(join(folder, path))) writeFileSync(join(folder, path), code)
  }
}

const plainly = (script) =>
  script
    .replace(/\.\/node_modules\/\.bin\/consort|npm run consort --/g, 'consort')
    .replaceAll('npm run generate --', 'generate')

/** Resolves when the script has ended, or has become a server that listens. */
async function run(t, script, cwd, port) {
  const [server, traces] = [port, collector.address().port].map((port) => `127.0.0.1:${port}`)
  const local = plainly(script)
    .replace(/(localhost|models\.example\.com):8000/g, server)
    .replaceAll('localhost:4318', traces)
  const addresses = local.match(/(?<=:\/\/)[^\s/]+|[\w.-]+:\d{4,5}\b|\blocalhost\b/g) ?? []
  const foreign = addresses.find((address) => address !== server && address !== traces)
  if (foreign) throw new Error(`no server of this test stands for ${foreign}`)

  const paths = { PATH: bin, FULL_PATH: process.env.PATH, NODE: process.execPath, CLI: COMMAND, ROOT: fromRoot('') }
  const env = { ...process.env, ...paths, SERVER: server, no_proxy: '127.0.0.1' }
  const child = spawn(bash, ['-c', PRELUDE + local], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] })
  t.teardown(() => child.kill('SIGKILL'))
  const result = { stdout: '', stderr: '', status: undefined }
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (result[name] += text))
  const ended = once(child, 'close').then(([code, signal]) => (result.status = code ?? signal))
  const listening = () => /^.*Started HTTPService at.*\n/m.exec(result.stderr)?.[0]
  await until(() => result.status !== undefined || listening(), script)
  // SIGINT does not wait for a drain.
  const stop = () => (child.kill('SIGINT'), ended)
  return { ...result, server: listening() && { port: JSON.parse(listening()).port, stop } }
}

const oneLine = (script) => plainly(script).replaceAll('\\\n', ' ')
/** What is left of an explanation without its times, which also decide the slowest step. */
const untimed = (text) => text.replace(/\d+\.\d+|[░█─]|slowest/g, '')

async function runPage(t, page, commands) {
  const folder = folderFor(t, page, commands.map(({ script }) => script).join())
  let own
  const stopOwn = async () => own && t.equal(await own.stop(), 0, 'its server stops')
  for (const { script, shown } of commands) {
    const { status, stdout, stderr, server } = await run(t, script, folder, (own ?? examples).port)
    const [title] = script.split('\n')
    const details = { script, stdout, stderr }
    if (server) {
      t.match(oneLine(script), /consort (serve|--).*\n$/, `${title}: serves, and nothing follows that`)
      await stopOwn()
      own = server
      continue
    }
    t.equal(status, 0, title, details)
    if (/\bcurl /.test(script)) {
      const statuses = stderr.match(/(?<=^HTTP status )\d+/gm) ?? []
      // One block sends more at once than a queue holds. How many are refused depends on the machine.
      const others = statuses.filter((code) => code !== '200' && !(code === '503' && script.includes('& done')))
      t.ok(statuses.includes('200') && others.length === 0, `${title}: 200`, details)
    }
    if (shown !== undefined) {
      const stable = script.includes('--explain') ? untimed : (text) => text
      t.ok(isShown(stable(stdout), stable(shown)), `${title}: prints what is shown`, { ...details, shown })
    }
    if (page === FIRST) writeFiles(page, folder)
  }
  if (page === FIRST) {
    const response = await fetch(`http://127.0.0.1:${own.port}/`)
    t.match([response.status, await response.text()], [200, /<html/], 'the console is there')
  }
  await stopOwn()
}

const pages = PAGES.map((page) => ({ page, commands: commandsOf(page) }))
const listed = NOT_RUN.map(([page, words]) =>
  pages.find((each) => each.page === page).commands.filter(({ script }) => script.includes(words)),
)

// The script behind `npm start`, with only the examples that some command names.
const everything = pages.flatMap(({ commands }) => commands.map(({ script }) => script)).join()
const named = readdirSync(fromRoot('models')).filter((name) =>
  new RegExp(`(/v2/models/|infer )${name}\\b`).test(everything),
)
const flags = [...FREE_PORTS, '--model-control-mode=explicit', ...named.map((name) => `--load-model=${name}`)]
const start = `PATH=$FULL_PATH exec "$NODE" scripts/start.js ${flags.join(' ')}`
const { server: examples, stderr: log } = await run(t, start, fromRoot(''), 0)
if (!examples) throw new Error(`the examples did not start:\n${log}`)

// Much of the time goes to waiting for the slow examples.
t.jobs = 3
for (const { page, commands } of pages.toSorted((a, b) => b.commands.length - a.commands.length)) {
  const runnable = commands.filter((command) => !listed.flat().includes(command))
  if (runnable.length > 0) t.test(basename(page), (t) => runPage(t, page, runnable))
}

t.test("the README's table of chapters leads to every page", async (t) => {
  const table = readFileSync(fromRoot('README.md'), 'utf8').match(/^\| \d\. .*/gm)
  t.equal(table.length, 9)
  t.same(
    PAGES.filter((page) => page !== 'README.md' && !table.some((row) => row.includes(`(${page})`))),
    [],
  )
})

t.test('each entry of the list is for one block', async (t) => {
  t.same(
    NOT_RUN.filter((_, index) => listed[index].length !== 1),
    [],
  )
})

t.test('the blocks that are not run use commands and flags that exist', async (t) => {
  const helps = new Map()
  async function check(command, args) {
    const ask = [COMMAND, command, command === 'serve' ? '--list-flags' : '--help']
    if (!helps.has(command)) helps.set(command, (await promisify(execFile)(process.execPath, ask)).stdout)
    t.match(helps.get(command), `Usage: consort ${command} `)
    const known = helps.get(command).match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm)
    const unknown = (args.match(/(?<= )--?[a-z][\w-]*/g) ?? []).filter((flag) => !known.includes(flag))
    t.same(unknown, [], command + args)
  }
  for (const { script } of listed.flat()) {
    for (const [, command, args] of oneLine(script).matchAll(/^consort (\S+)([^#\n]*)/gm)) {
      const [own, passedOn] = args.split(/ --(?= )/)
      await check(command, own)
      if (passedOn) await check('serve', passedOn)
    }
  }
  t.ok(helps.size > 0)
})

t.test('output that differs from what is shown is noticed', async (t) => {
  t.ok(isShown('a [1]  0.50001\nb c', 'a [1] 0.5 ... c'))
  for (const output of ['a [2] 0.5 b c', 'a [1] 0.6 b c', 'a [1] 0.5 b c d', '']) {
    t.notOk(isShown(output, 'a [1] 0.5 ... c'), output)
  }
})
