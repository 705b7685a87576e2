// Snippets that a reader saves to a file and runs, each in a process of its own.
import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { transformSync } from 'esbuild'
import sharp from 'sharp'
import { writeModel } from '../../generate.ts'
import { PYTHON } from '../../python.ts'
import { fromRoot, linkExamples } from '../support.ts'
import { aimedAt, takeFrom } from './blocks.ts'
import { ROUTER } from './scripts.ts'

export const EMBEDDED = ['text_embedding', 'tokenizer', 'minilm', 'pooling', 'slow_squares', 'counter', 'slow_square']

const env = {
  ...process.env,
  no_proxy: '127.0.0.1',
  FORCE_COLOR: '0',
  PYTHONDONTWRITEBYTECODE: '1',
  PYTHONPATH: fromRoot('packages/backends/python'),
}

export async function run(cwd, language, code) {
  // A loader for TypeScript would more than double the time of each process.
  const [command, extension, source] =
    language === 'python' ? [PYTHON, 'py', code] : [process.execPath, 'mjs', transformSync(code, { loader: 'ts' }).code]
  const file = join(cwd, `${randomUUID()}.${extension}`)
  writeFileSync(file, source)
  return (await promisify(execFile)(command, [file], { cwd, env })).stdout
}

const BEFORE_EXPLAIN = `import json
import numpy as np
from tritonclient import http
client = http.InferenceServerClient("localhost:8000")
inputs = [http.InferInput("text", [1, 1], "BYTES").set_data_from_numpy(np.array([["a cat"]], object))]
`
const SQUARES = /^1n\n4n\n9n\n$/
const TWOS = /^\[\[(2\.\s?){16}\]\]\n$/

/** The page, the language, words of the block, what it prints, and any change that it needs. */
const CLIENTS = [
  ['client', 'ts', 'ensemble_add_sub', /'FP32',\s+shape: \[ 1, 16 \],\s+data: Float32Array\(16\) \[(\s+4,?){16}\s+\]/],
  ['client', 'ts', 'inferStream', SQUARES],
  ['client', 'ts', 'generateStream', /^144\n1\n2\n3\n$/],
  ['examples', 'ts', 'label_router', /^\w.* \(0\.\d+\), by (quick|careful)_label\n$/],
  ['examples', 'ts', 'image_classifier_ensemble', /^([\d.]+:\d+:\w.*\n){3}$/],
  ['grpc', 'python', 'InferenceServerClient', TWOS],
  ['debugging', 'python', 'explain', /^tokenizer cpu 1 .*\nminilm cpu 1 .*\npooling /, (code) => BEFORE_EXPLAIN + code],
  // The file is the whole machine's, so it gets a name that no other run has.
  ['shared-memory', 'python', 'register', TWOS, (code) => code.replaceAll('"/io"', `"/consort-${randomUUID()}"`)],
]

export async function runClients(t, ports) {
  // The folder is inside this package, so `consort` can be imported there.
  const cwd = t.testdir()
  await sharp({ create: { width: 64, height: 48, channels: 3, background: 'tan' } }).toFile(join(cwd, 'cat.jpg'))
  const runs = CLIENTS.map(async ([page, language, words, printed, change = (code) => code]) => {
    const code = aimedAt(ports, change(takeFrom(page)(language, words)))
    t.match(await run(cwd, language, code), printed, `${page}: ${words}`)
  })
  await Promise.all(runs)
}

export async function runEmbedded(t) {
  const cwd = t.testdir()
  mkdirSync(join(cwd, 'models'))
  linkExamples(join(cwd, 'models'), EMBEDDED)
  symlinkSync(fromRoot('.venv'), join(cwd, '.venv'), 'junction')
  const printed = (words) => run(cwd, 'ts', takeFrom('embedding')('ts', words))
  t.match(await printed('text_embedding'), /'FP32',\s+shape: \[ 1, 384 \],\s+data: Float32Array\(384\)/)
  t.match(await printed('slow_squares'), SQUARES)
}

export async function runUnitTest(t) {
  const cwd = t.testdir()
  writeModel(join(cwd, 'models'), 'router', undefined, { '1/model.py': ROUTER })
  const code = takeFrom('python')('python', 'import testing')
  const [, name] = /^def (test_\w+)/m.exec(code)
  t.equal(await run(cwd, 'python', `${code}\n${name}()\nprint("passed")`), 'passed\n')
}
