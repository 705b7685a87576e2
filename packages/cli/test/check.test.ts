import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { WARNING_CODES } from '@consort/config'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, python, repository } from '../../runtime/test/support.ts'
import { excerptOf } from '../dist/check/excerpt.js'
import { COMMAND, FREE_PORTS } from './support.ts'

const node = (cwd, args) =>
  new Promise((resolve) =>
    execFile(process.execPath, args, { cwd }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  )
const run = (cwd, args) => node(cwd, [COMMAND, ...args])
const adder = onnx(addGraph(), { extra: 'dynamic_batching {}' })

t.test('errors read as a compiler writes them, and as JSON', async (t) => {
  const folder = repository(t, {
    adder,
    above: { ...ensemble(pipe('typo')), files: { '1/.gitkeep': '' } },
    typo: { config: `\uFEFF${ensemble(pipe('ader')).config.replaceAll('\n', '\r\n').replaceAll('  ', '\t')}` },
  })
  const [text, json] = await Promise.all([run(folder, ['check', '.']), run(folder, ['check', '.', '--json'])])
  const message = `step 1 needs model 'ader', which is not in the repository: the ensemble contains models that are not available or ambiguous`
  const expected = `typo/config.pbtxt:7:3: error: ${message}
 7 |         model_name: "ader"
   |         ^^^^^^^^^^
   fix: did you mean 'adder'?

Cannot load until their steps do: above
3 models: 1 error, no warnings
`
  t.same(text, { status: 1, stdout: expected, stderr: '' })
  t.equal(json.status, 1)
  const place = { model: 'typo', file: 'typo/config.pbtxt', line: 7, column: 3, step: 1, tensor: null }
  t.strictSame(JSON.parse(json.stdout), {
    ok: false,
    errors: 1,
    warnings: 0,
    models: Object.entries({ above: 'blocked', adder: 'sound', typo: 'invalid' }).map(([name, state]) => ({
      name,
      state,
      versions: [1],
    })),
    diagnostics: [{ severity: 'error', code: null, ...place, message, fix: `did you mean 'adder'?` }],
  })
})

t.test('warnings fail only --strict, fold when many are alike, and can be allowed', async (t) => {
  const plain = onnx(addGraph())
  const folder = repository(t, {
    a: plain,
    b: plain,
    c: plain,
    d: plain,
    e: onnx(addGraph(), { extra: '# consort: allow no-batcher' }),
  })
  const [lax, strict, allowed, misspelt, nowhere] = await Promise.all(
    [
      [],
      ['--strict', '--all'],
      ['--strict', '--allow', 'triton,no-batcher'],
      ['--allow', 'no-bacher'],
      ['gone', '--json'],
    ].map((flags) => run(folder, ['check', '.', ...flags])),
  )
  t.match(lax, {
    status: 0,
    stdout: /and 3 more in b, c, d\n.*--allow no-batcher.*\n\n5 models: no errors, 4 warnings/,
  })
  t.same([strict.status, strict.stdout.match(/warning\[no-batcher\]/g).length], [1, 4])
  t.match(allowed, { status: 0, stdout: /^5 models: no errors, no warnings/ })
  t.match(misspelt, { status: 1, stderr: /did you mean 'no-batcher'/ })
  t.match(JSON.parse(nowhere.stdout), { ok: false, diagnostics: [{ file: null, message: /cannot be read/ }] })
})

t.test('it starts no worker or process, and loads no library of a backend', async (t) => {
  const folder = repository(t, {
    adder: { files: adder.files },
    script: javascript('process.exit(9)'),
    snake: python('raise SystemExit(9)'),
    image: {
      config:
        'backend: "image" parameters { key: "width" value { string_value: "8" } } parameters { key: "height" value { string_value: "8" } }',
    },
    words: { config: 'backend: "tokenizer"', files: { 'tokenizer.json': '{"model": {}}' } },
  })
  const probe = join(folder, 'probe.cjs')
  const source = `
    const seen = (what) => require('node:fs').writeSync(2, 'HEAVY ' + what + '\\n')
    process.on('worker', () => seen('worker'))
    require('node:diagnostics_channel').subscribe('child_process', () => seen('process'))
    const { dlopen } = process
    process.dlopen = (module, path, ...rest) => {
      const [name] = /koffi|sharp|tokenizers/.exec(path) ?? []
      if (name) seen(name)
      return dlopen(module, path, ...rest)
    }`
  writeFileSync(probe, source)
  const heavy = async (cwd, ...args) => {
    const { status, stderr } = await node(cwd, ['--require', probe, ...args])
    return [status, ...new Set(stderr.match(/(?<=^HEAVY )\w+/gm)?.sort())]
  }
  t.same(await heavy(folder, COMMAND, 'check', '.'), [0])

  // The probe would have seen each.
  t.same(await heavy(folder, COMMAND, '--model-repository', '.', ...FREE_PORTS), [1, 'koffi', 'process'])
  const libraries = `['sharp', 'tokenizers'].forEach(require)`
  t.match((await heavy('packages/backends', '-e', libraries)).join(), /sharp,tokenizers/)
})

t.test('the examples have no warning, but for those about Triton', async (t) => {
  const { status, stdout } = await run('.', ['check', 'models', '--strict', '--allow', 'triton'])
  t.equal(status, 0)
  t.match(stdout, /^\d+ models: no errors, no warnings\n$/)
})

t.test('the caret stands under its token', async (t) => {
  const pointedAt = (line, token) => excerptOf(`first\r${line}\r\n`, 2, line.indexOf(token) + 1)
  t.match(pointedAt('name: "画像😀e\u0301" dims: 0', 'dims'), { indent: 16, width: 4 })
  t.match(pointedAt('\tname: "画像" ', '"'), { source: '    name: "画像"', indent: 10, width: 6 })
  t.match(pointedAt('"\x1b[2J" x', 'x'), { source: '"\\x1b[2J" x', indent: 10 })
  const { source, indent } = pointedAt(`${'a '.repeat(900)}here${' b'.repeat(900)}`, 'here')
  t.same([source.slice(indent, indent + 4), source.length < 100], ['here', true])
})

t.test('the manual has every code', async (t) => {
  const listed = readFileSync('docs/check.md', 'utf8')
    .split('### Warnings')[1]
    .split('###')[0]
    .match(/(?<=^\| `)[\w-]+/gm)
  t.same(listed.sort(), WARNING_CODES.toSorted())
})

t.test('graph draws what the manual shows, and says why when it cannot', async (t) => {
  const folder = repository(t, { adder, pipeline: ensemble(pipe('adder')), broken: ensemble(pipe('gone')) })
  const [drawn, unknown, step, broken] = await Promise.all([
    run('.', ['graph', 'models', 'slow_squares']),
    ...['pipelin', 'adder', 'broken'].map((name) => run(folder, ['graph', '.', name])),
  ])
  t.ok(readFileSync('docs/check.md', 'utf8').includes(`\`\`\`\n${drawn.stdout}\`\`\``))
  t.match(unknown, { status: 1, stderr: "there is no model 'pipelin'; did you mean 'pipeline'?" })
  t.match(step, { status: 1, stderr: "model 'adder' is not an ensemble; it is a step of pipeline" })
  t.match(broken, { status: 1, stdout: /^$/, stderr: /needs model 'gone'.*'broken' cannot be drawn/s })
})
