// Installs `npm pack`'s tarball in an empty folder, and uses it there as a user would.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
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
    assert.equal(run(folder, process.execPath, 'main.js', `127.0.0.1:${port}`), '6 NOT_FOUND\n6 NOT_FOUND')
  } finally {
    server.kill()
  }
  assert.deepEqual(await exited, [0, null])
}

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
  console.log(`${tarball} installs, type-checks and serves an ensemble.`)
} finally {
  rmSync(folder, { recursive: true, force: true })
}
