// Each loads a native library and has it do something. It gives a few words on the library, or throws.
import assert from 'node:assert'
import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { loadLibrary } from './builtin/step.ts'
import { CPU, type Device } from './devices/device.ts'
import { loadBinding } from './onnx/binding.ts'
import { hasCudaProvider } from './onnx/cuda.ts'
import { BINDING_PATH } from './onnx/location.ts'
import { sessionOptions } from './onnx/options.ts'
import { acceptsSharedMemory, runIdentity } from './onnx/probe.ts'

export async function tryOnnxRuntime(): Promise<string> {
  await runOn(CPU)
  const manifest = join(dirname(dirname(BINDING_PATH)), 'package.json')
  const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }
  const isCudaBuilt = loadBinding()
    .binding.listSupportedBackends()
    .some(({ name }) => name === 'cuda')
  const providers = !isCudaBuilt ? 'cpu' : hasCudaProvider() ? 'cpu, cuda' : 'cpu (cuda is not installed)'
  const copying = (await acceptsSharedMemory()) ? '' : '\ninputs are copied for it, which Node 22 and later avoid'
  return `${version} ran a model; providers: ${providers}${copying}`
}

export async function tryCuda(id: number): Promise<string> {
  await runOn({ kind: 'gpu', id })
  return 'ran a model'
}

export async function tryTokenizer(): Promise<string> {
  const { Tokenizer } = await loadLibrary('tokenizers', () => import('tokenizers'))
  const model = { type: 'WordLevel', vocab: { no: 0, yes: 1 }, unk_token: 'no' }
  const encoding = await Tokenizer.fromString(JSON.stringify({ model })).encode('yes')
  assert.deepStrictEqual(encoding.getIds(), [1])
  return 'encoded a text'
}

export async function tryImages(): Promise<string> {
  const { default: sharp } = await loadLibrary('sharp', () => import('sharp'))
  const file = await sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } })
    .png()
    .toBuffer()
  assert.deepStrictEqual([...(await sharp(file).raw().toBuffer())], [255, 0, 0])
  return `sharp ${sharp.versions.sharp} with libvips ${sharp.versions.vips} decoded an image`
}

async function runOn(device: Device): Promise<void> {
  const options = sessionOptions(device, { parameters: {}, graphOptimizationLevel: 0, defaultThreads: 1 })
  assert.strictEqual(await runIdentity(Float32Array.of(7), options), 7)
}
