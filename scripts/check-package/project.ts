// A user's project: an ensemble of an ONNX, a TypeScript and a Python step, and a program that imports both entry points.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { generateRepository, modelConfig, writeModel, type Step } from '../generate.ts'
import { PYTHON } from '../python.ts'
import { run, USER_ENV } from './run.ts'

const COMMAND = 'node_modules/.bin/consort'

const DOUBLER = `import type { ModelOutputs, ModelRequest } from 'consort'
export function execute({ inputs: { INPUT0 } }: ModelRequest<{ INPUT0: 'FP32' }>): ModelOutputs {
  return { OUTPUT0: { shape: INPUT0.shape, data: INPUT0.data.map((value) => value * 2) } }
}
`
const SQUARER = `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("OUTPUT0", each.inputs()[0].as_numpy() ** 2)]) for each in requests]
`
const PROGRAM = `import { Consort, ConsortError } from 'consort'
import { Client } from 'consort/client'

const input = (value: number) => ({ shape: [1, 16], data: new Float32Array(16).fill(value) })
const consort = await Consort.open({ modelRepository: 'models', python: process.argv[3]! })
const client = new Client(process.argv[2]!)
for (const server of [consort, client]) {
  const { outputs } = await server.infer('all_three', { a: input(2), b: input(1) })
  const error: unknown = await server.infer('nothing', {}).catch((error: unknown) => error)
  console.log(outputs.result!.data[15], error instanceof ConsortError && error.code)
}
await Promise.all([consort.close(), client.close()])

export function refused() {
  // @ts-expect-error Types that had decayed to \`any\` would let this pass.
  void Consort.open({ modelRepository: 1 })
  // @ts-expect-error And this.
  void client.infer(1, {})
}
`

export function writeProject(folder: string): void {
  const repository = join(folder, 'models')
  const tensor = (name: string) => [{ name, datatype: 'FP32', dims: [16] }] as const
  const spec = { maxBatchSize: 8, inputs: tensor('INPUT0'), outputs: tensor('OUTPUT0') }
  writeModel(repository, 'doubler', modelConfig({ ...spec, backend: 'javascript' }), { '1/model.ts': DOUBLER })
  writeModel(repository, 'squarer', modelConfig({ ...spec, backend: 'python' }), { '1/model.py': SQUARER })
  const steps: Step[] = [
    { model: 'adder', inputs: { INPUT0: 'a', INPUT1: 'b' }, outputs: { OUTPUT0: 'sum' } },
    { model: 'doubler', inputs: { INPUT0: 'sum' }, outputs: { OUTPUT0: 'twice' } },
    { model: 'squarer', inputs: { INPUT0: 'twice' }, outputs: { OUTPUT0: 'result' } },
  ]
  generateRepository(repository, { name: 'all_three', steps })
  writeFileSync(join(folder, 'main.ts'), PROGRAM)
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
}

/** Also compiles the program, to out/. */
export function checkTypes(folder: string): void {
  const flags = '--strict --module nodenext --target es2023 --types node --outDir out'.split(' ')
  const tsc = [process.execPath, resolve('node_modules/typescript/bin/tsc')]
  run(folder, [...tsc, ...flags, 'main.ts', 'models/doubler/1/model.ts'])
}

export async function checkServer(folder: string, command = COMMAND): Promise<void> {
  const ports = ['--http-port=0', '--grpc-port=0', '--metrics-port=0']
  const server = spawn(command, ['serve', '--model-repository=models', `--python=${PYTHON}`, ...ports], {
    cwd: folder,
    env: USER_ENV,
    stdio: ['ignore', 'inherit', 'pipe'],
  })
  const exited = once(server, 'close')
  const log: string[] = []
  try {
    const port = await new Promise<number>((resolve, reject) => {
      exited.then(() => reject(new Error(`the server ended before it listened:\n${log.join('\n')}`)), reject)
      createInterface(server.stderr).on('line', (line) => {
        log.push(line)
        if (line.includes('Started HTTPService')) resolve((JSON.parse(line) as { port: number }).port)
      })
    })
    assert.match(log.join('\n'), /Started GRPCInferenceService/)
    for (const [path, content] of Object.entries({ '': /console\/app\.js/, 'console/app.js': /licences\.txt/ })) {
      assert.match(await (await fetch(`http://127.0.0.1:${port}/${path}`)).text(), content)
    }
    // So large a body is read on a codec thread, which has an entry point of its own.
    const large = { method: 'POST', body: `${' '.repeat(2 ** 20)}{}` }
    const refusal = await fetch(`http://127.0.0.1:${port}/v2/models/all_three/infer`, large)
    assert.match(await refusal.text(), /inputs is missing/)
    const printed = run(folder, [process.execPath, 'out/main.js', `127.0.0.1:${port}`, PYTHON])
    assert.equal(printed, '36 NOT_FOUND\n36 NOT_FOUND')
  } finally {
    server.kill()
  }
  assert.deepEqual(await exited, [0, null], log.join('\n'))
}

export function checkDoctor(folder: string): void {
  const report = run(folder, [COMMAND, 'doctor', `--python=${PYTHON}`])
  for (const name of ['ONNX Runtime', 'Python', 'Tokenizers', 'Images', 'TypeScript']) {
    assert.match(report, RegExp(`^ok +${name}`, 'm'))
  }
}
