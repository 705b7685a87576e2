// Installs `npm pack`'s tarball in an empty folder, and uses it there as a user would.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import sharp from 'sharp'
import { generateRepository, modelConfig, writeModel } from './generate.ts'

const DOUBLER = `import type { ModelOutputs, ModelRequest } from 'consort'
export function execute({ inputs: { INPUT0 } }: ModelRequest<{ INPUT0: 'FP32' }>): ModelOutputs {
  return { OUTPUT0: { shape: INPUT0.shape, data: INPUT0.data.map((value) => value * 2) } }
}
`
const PROGRAM = `import { Consort, ConsortError } from 'consort'
import { Client } from 'consort/client'

const input = (value: number) => ({ shape: [1, 16], data: new Float32Array(16).fill(value) })
const consort = await Consort.open({ modelRepository: 'models' })
const client = new Client(process.argv[2]!)
for (const server of [consort, client]) {
  const { outputs } = await server.infer('twice_the_sum', { a: input(2), b: input(1) })
  const error: unknown = await server.infer('nothing', {}).catch((error: unknown) => error)
  console.log(outputs.result!.data[15], error instanceof ConsortError && error.code)
}
await Promise.all([consort.close(), client.close()])
`

/** Prints what each built-in step that needs a native library answers, or why it did not load. */
const BUILT_INS = `import { Consort } from 'consort'

const consort = await Consort.open({ modelRepository: 'steps', modelControlMode: 'explicit' })
const file = Buffer.from('PNG', 'base64')
const calls = {
  tokenizer: [{ text: { shape: [1, 1], data: ['yes'] } }, 'input_ids'],
  image: [{ file: { shape: [1, 1], data: [file] } }, 'pixels'],
  top_k: [{ scores: { shape: [1, 2], data: [1, 2] } }, 'top_indices'],
}
for (const [name, [inputs, output]] of Object.entries(calls)) {
  const answer = consort.load(name).then(() => consort.infer(name, inputs))
  console.log(await answer.then(({ outputs }) => String(outputs[output].data[0]), ({ message }) => message))
}
await consort.close()
`

const folder = mkdtempSync(join(tmpdir(), 'consort-package-'))

function run(cwd: string, command: string, ...args: string[]): string {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim()
}

function writeProject(): void {
  const repository = join(folder, 'models')
  const tensor = (name: string) => [{ name, datatype: 'FP32', dims: [16] }] as const
  const config = modelConfig({
    backend: 'javascript',
    maxBatchSize: 8,
    inputs: tensor('INPUT0'),
    outputs: tensor('OUTPUT0'),
  })
  writeModel(repository, 'doubler', config, { '1/model.ts': DOUBLER })
  const steps = [
    { model: 'adder', inputs: { INPUT0: 'a', INPUT1: 'b' } as Record<string, string>, outputs: { OUTPUT0: 'sum' } },
    { model: 'doubler', inputs: { INPUT0: 'sum' }, outputs: { OUTPUT0: 'result' } },
  ]
  generateRepository(repository, { name: 'twice_the_sum', steps })
  writeFileSync(join(folder, 'main.ts'), PROGRAM)
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
}

async function serveAndCall(): Promise<void> {
  const args = ['serve', '--model-repository', 'models', '--http-port', '0', '--grpc-port', '0', '--metrics-port', '0']
  const server = spawn('node_modules/.bin/consort', args, { cwd: folder, stdio: ['ignore', 'inherit', 'pipe'] })
  const exited = once(server, 'exit')
  try {
    let servesGrpc = false
    const port = await new Promise<number>((resolve, reject) => {
      void exited.then(() => reject(new Error('the server ended before it listened')))
      createInterface(server.stderr).on('line', (line) => {
        console.error(line)
        servesGrpc ||= line.includes('Started GRPCInferenceService')
        if (line.includes('Started HTTPService')) resolve(JSON.parse(line).port)
      })
    })
    assert(servesGrpc)
    for (const [path, content] of Object.entries({ '': /console\/app\.js/, 'console/app.js': /licences\.txt/ })) {
      assert.match(await (await fetch(`http://127.0.0.1:${port}/${path}`)).text(), content)
    }
    assert.equal(run(folder, process.execPath, 'main.js', `127.0.0.1:${port}`), '6 NOT_FOUND\n6 NOT_FOUND')
  } finally {
    server.kill()
  }
  assert.deepEqual(await exited, [0, null])
}

async function callBuiltIns(): Promise<void> {
  const vocabulary = { model: { type: 'WordLevel', vocab: { no: 0, yes: 7 }, unk_token: 'no' } }
  const repository = join(folder, 'steps')
  writeModel(repository, 'tokenizer', 'backend: "tokenizer"', { 'tokenizer.json': JSON.stringify(vocabulary) })
  for (const name of ['image', 'top_k']) writeModel(repository, name, `backend: "${name}"`)
  const red = sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } })
  writeFileSync(join(folder, 'steps.js'), BUILT_INS.replace('PNG', (await red.png().toBuffer()).toString('base64')))
  assert.equal(run(folder, process.execPath, 'steps.js'), '7\n1\n1')

  // As on a platform that neither library has a binary for.
  const modules = join(folder, 'node_modules')
  const binaries = readdirSync(join(modules, 'tokenizers')).filter((name) => name.endsWith('.node'))
  const ofSharp = readdirSync(join(modules, '@img')).filter((name) => name.startsWith('sharp-'))
  for (const path of [...binaries.map((name) => `tokenizers/${name}`), ...ofSharp.map((name) => `@img/${name}`)]) {
    rmSync(join(modules, path), { recursive: true })
  }
  assert.match(run(folder, process.execPath, 'steps.js'), /package 'tokenizers', which.*package 'sharp', which.*\n1$/s)
}

// pnpm's launchers set this, and the installed package would find the checkout's modules through it.
delete process.env.NODE_PATH

try {
  writeProject()
  const tarball = run('.', 'npm', 'pack', '--silent', '--pack-destination', folder)
  run(folder, 'npm', 'install', `./${tarball}`, '@types/node@20')
  const compile = [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2023',
    '--types',
    'node',
    'main.ts',
    'models/doubler/1/model.ts',
  ]
  run(folder, process.execPath, resolve('node_modules/typescript/bin/tsc'), '--noEmit', ...compile)
  run(folder, process.execPath, resolve('node_modules/typescript/bin/tsc'), ...compile.slice(0, -1))
  await serveAndCall()
  await callBuiltIns()
  console.log(`${tarball} installs, type-checks, serves an ensemble and runs the built-in steps.`)
} finally {
  rmSync(folder, { recursive: true, force: true })
}
