// The installer, on small made-up wheels from an index on loopback.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, dirname, join } from 'node:path'
import { cudaRuntime, installCuda } from '@consort/backends'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { launch } from '../../cli/test/support.ts'
import { repository } from '../../runtime/test/support.ts'
import { pipSetting } from '../dist/cuda/pip-config.js'
import { CORE_LIBRARY, WHEELS } from '../dist/cuda/wheels.js'
import { setEnv } from '../../../scripts/test/gpu-stand-in/index.ts'

const skip = (process.platform !== 'linux' || process.arch !== 'x64') && 'CUDA is for Linux x86-64'
const ZIP = `import json, sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
    for name, text in json.loads(sys.argv[1]).items(): wheel.writestr("nvidia/lib/" + name, text)`
const sha256 = (content) => createHash('sha256').update(content).digest('hex')

function wheel(project, files) {
  const bytes = execFileSync(PYTHON, ['-c', ZIP, JSON.stringify({ ...files, 'unwanted.h': '' })])
  const libraries = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, sha256(text)]))
  return { file: `${project}-1.0-py3-none-any.whl`, bytes, sha256: sha256(bytes), sizeBytes: bytes.length, libraries }
}

// Each has a library that no real machine has. cuDNN's mention of cuBLAS lies across two reads.
const cudnn = (major) => ({
  'libcudnn.so.9': 'cuDNN',
  'libcudnn_adv.so.9': `${'x'.repeat(65_530)}libcublasLt.so.${major}`,
  'libcudnn_test.so.9': '',
})
const CORE = { [CORE_LIBRARY]: 'core' }
const COMPILER = { 'libtest.so.13': 'compiler', 'libtest-builtins.so.13.0': '' }
const MADE_UP = [wheel('core', CORE), wheel('nvidia_cudnn', cudnn(13)), wheel('nvidia_test', COMPILER)]
const EVERY_FILE = [...Object.keys({ ...CORE, ...cudnn(13), ...COMPILER }), 'installed.json'].sort()

function write(folder, files) {
  mkdirSync(folder, { recursive: true })
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
  return folder
}

async function listen(t, handler) {
  const server = createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => (server.closeAllConnections(), server.close()))
  return `127.0.0.1:${server.address().port}`
}

/** An index whose files redirect to another origin. A test may replace `send`. */
async function setUp(t) {
  const root = repository(t)
  setEnv(t, { CONSORT_CUDA_DIR: root, PIP_CONFIG_FILE: '/dev/null', LD_LIBRARY_PATH: undefined, no_proxy: '*' })
  const site = {
    folder: join(root, 'consort-libraries'),
    asked: [],
    send: ({ bytes }, response) => response.end(bytes),
  }
  const files = await listen(t, ({ url, headers }, response) => {
    site.asked.push(['file', headers.authorization])
    site.send(
      MADE_UP.find(({ file }) => url === `/${file}`),
      response,
    )
  })
  site.host = await listen(t, ({ url, headers }, response) => {
    site.asked.push([url, headers.authorization])
    if (url.endsWith('/')) response.end(MADE_UP.map(({ file }) => `<a href="../../f/${file}#sha256=0">x</a>`).join(''))
    else response.writeHead(302, { location: `http://${files}/${basename(url)}` }).end()
  })
  site.install = async (options = {}, onProgress = () => {}) => {
    const outcomes = []
    const listener = { onProgress, onDone: (_, outcome) => outcomes.push(outcome.replace(/ \d+ MB/, '')) }
    await installCuda({ indexUrl: `http://me:p%40ss@${site.host}/simple`, ...options }, listener, MADE_UP)
    return outcomes
  }
  return site
}

t.test('an install takes only the libraries, and a second one checks and repairs them', { skip }, async (t) => {
  const { folder, install, asked } = await setUp(t)
  t.equal(cudaRuntime(), undefined)
  t.same(await install(), ['fetched', 'fetched', 'fetched'])
  t.same(readdirSync(folder).sort(), EVERY_FILE)
  t.strictSame(cudaRuntime(), { library: join(folder, CORE_LIBRARY), env: { LD_LIBRARY_PATH: folder } })
  const credentials = `Basic ${btoa('me:p@ss')}`
  t.strictSame(asked.slice(0, 3), [
    ['/simple/core/', credentials],
    [`/f/${MADE_UP[0].file}`, credentials],
    ['file', undefined],
  ])

  write(folder, { 'libcudnn.so.9': 'cuDNM', 'libold.so.1': '', 'killed.partial': '' })
  process.env.LD_LIBRARY_PATH = folder
  t.same(await install(), ['already installed', 'fetched', 'already installed'])
  t.equal(readFileSync(join(folder, 'libcudnn.so.9'), 'utf8'), 'cuDNN')
  t.same(readdirSync(folder).sort(), EVERY_FILE)
})

t.test('an install or a repair that does not finish never counts as installed', { skip }, async (t) => {
  const site = await setUp(t)
  const { send, folder } = site
  await site.install()
  rmSync(join(folder, 'libtest.so.13'))
  for (const [answer, message] of [
    [({ bytes }, response) => response.write(bytes.subarray(0, 50), () => response.destroy()), /could not fetch/],
    [({ bytes }, response) => response.end(Buffer.from(bytes).reverse()), /has the SHA-256 \w+, not the pinned/],
    [({ bytes }, response) => response.end(Buffer.concat([bytes, bytes])), /has more than its \d+ bytes/],
    [(_, response) => response.writeHead(403).end(), /status 403/],
  ]) {
    site.send = answer
    await t.rejects(site.install(), { message })
    t.equal(cudaRuntime(), undefined)
    t.notMatch(readdirSync(folder).join(), /whl|partial/)
  }
  site.send = send
  const meanwhile = new Set()
  const outcomes = await site.install({}, () => meanwhile.add(cudaRuntime()))
  t.same(outcomes, ['already installed', 'already installed', 'fetched'])
  t.strictSame([...meanwhile], [undefined])
  t.ok(cudaRuntime())
})

t.test("the machine's libraries and Python's are linked, but not cuDNN for CUDA 12", { skip }, async (t) => {
  const { folder, install } = await setUp(t)
  const newer = { 'libtest.so.13': '', 'libtest-builtins.so.13.2': '', 'libtest.so.12': '', 'libother.so.13': '' }
  const system = write(repository(t), { ...CORE, ...cudnn(12), ...newer })
  process.env.LD_LIBRARY_PATH = system
  const python = join(repository(t), 'env')
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', python])
  const [version] = readdirSync(join(python, 'lib'))
  const own = write(join(python, 'lib', version, 'site-packages/nvidia/cudnn/lib'), cudnn(13))

  t.same(await install({ python }), ['fetched', `found in ${own}`, `found in ${system}`])
  t.equal(dirname(readlinkSync(join(folder, 'libcudnn.so.9'))), own)
  t.same(
    readdirSync(folder).filter((name) => /^lib(test|other)/.test(name)),
    ['libtest-builtins.so.13.2', 'libtest.so.13'],
  )
  t.equal(cudaRuntime().env.LD_LIBRARY_PATH, `${folder}:${system}`)
  t.equal((await install())[1], `found in ${own}`, 'the folder was recorded')

  rmSync(python, { recursive: true })
  await t.rejects(install({ python }), /--python must name/)
  t.same(await install(), ['already installed', 'fetched', `found in ${system}`])
  t.same(await install({ downloadAll: true }), ['already installed', 'already installed', 'fetched'])
  t.same(readdirSync(folder).sort(), EVERY_FILE)
  t.equal(readFileSync(join(system, 'libtest.so.13'), 'utf8'), '', 'nothing is written through a link')
})

t.test('the command uses the configured index and proxy, and prints no credentials', { skip }, async (t) => {
  const { host } = await setUp(t)
  const proxied = []
  const proxy = await listen(t, ({ url }, response) => (proxied.push(url), response.writeHead(502).end()))
  const index = `http://me:secret@${host}/secret/simple/`
  const config = join(
    write(repository(t), { 'pip.conf': `[global]\nindex-url = ${index}\nproxy = ${proxy}` }),
    'pip.conf',
  )
  for (const [args, variables, message] of [
    [[], { PIP_INDEX_URL: index }, /onnxruntime_gpu.*whl from 127.* \(the index does not list it\): .*--index-url/],
    [['--index-url', index], { PIP_INDEX_URL: 'none', HTTP_PROXY: `http://me:secret@${proxy}` }, /status 502/],
    [[], { PIP_CONFIG_FILE: config }, /status 502/],
    [['--index-url', `me:secret@${host}`], {}, /must be an http or https URL/],
  ]) {
    const env = { CONSORT_CUDA_DIR: process.env.CONSORT_CUDA_DIR, PIP_CONFIG_FILE: '/dev/null', ...variables }
    const { status, lines } = launch(t, ['install-cuda', ...args], { env })
    t.equal(await status, 1)
    t.match(lines, [message])
    t.notMatch(lines.join(), 'secret')
  }
  t.same(proxied, Array(2).fill(`http://${host}/secret/simple/onnxruntime-gpu/`))
})

t.test("pip's config is read as pip reads it", async (t) => {
  const HOME = repository(t)
  const prefix = join(HOME, 'env')
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', prefix])
  const env = { HOME, PYTHONPATH: execFileSync(PYTHON, ['-c', 'import pip; print(pip.__path__[0] + "/..", end="")']) }
  const asked = `from pip._internal.commands import create_command
print(create_command("install").parse_args([])[0].index_url.strip(), end="")`
  for (const [folder, text, variables] of [
    ['.pip', '[global]\r\n# index-url = no\r\nproxy =\r\nindex-url = http://me:a;b#c@old/simple\r\n'],
    ['.config/pip', '[global]\nindex_url:\n    http://user/simple\n[download]\nindex-url = http://no'],
    ['env', '[global]\nextra-index-url = http://no\nindex-url=http://[::1]/simple'],
    [
      'named',
      '[install]\nindex-url = http://install\n[global]\nindex-url = http://no',
      { PIP_CONFIG_FILE: join(HOME, 'named/pip.conf') },
    ],
    ['named', '', { PIP_INDEX_URL: 'http://variable' }],
  ]) {
    write(join(HOME, folder), { 'pip.conf': text })
    const options = { env: { ...env, ...variables }, encoding: 'utf8' }
    t.equal(
      pipSetting('index-url', prefix, options.env),
      execFileSync(join(prefix, 'bin/python'), ['-c', asked], options),
    )
  }
})

t.test("the pinned ONNX Runtime is the CPU's version", async (t) => {
  const version = JSON.parse(readFileSync('packages/backends/package.json', 'utf8')).dependencies['onnxruntime-node']
  t.match(WHEELS[0].file, `onnxruntime_gpu-${version}-`)
  t.equal(CORE_LIBRARY, `libonnxruntime.so.${version}`)
})
