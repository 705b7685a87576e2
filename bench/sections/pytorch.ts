// A TorchScript ResNet-18 behind a batcher, beside a loop that runs the same file on the same images with no server.
import { execFileSync, spawn } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { countCores } from '../../packages/backends/dist/index.js'
import { modelConfig, writeModel } from '../../scripts/generate.ts'
import { FRAMEWORKS_PYTHON } from '../../scripts/python.ts'
import { checkReference } from '../gpu/answers.ts'
import { driveLoop } from '../gpu/bare.ts'
import { compare, type Contender, type Schedule } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot, startConsort, withServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TARGET_COLUMN } from '../targets.ts'
import { sampleFloats, type Floats } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export const RESNET = 'resnet18'

const SCRIPT = fromRoot('bench/sections/pytorch.py')
const TARGET = 0.9
const BATCH_SIZE = 8
/** One batch runs while the next one waits. */
const CONNECTIONS = 2 * BATCH_SIZE
const IMAGE = [3, 224, 224]
const CLASSES = 1000

const CONFIG = modelConfig({
  backend: 'pytorch',
  maxBatchSize: BATCH_SIZE,
  inputs: [{ name: 'X', datatype: 'FP32', dims: IMAGE }],
  outputs: [{ name: 'Y', datatype: 'FP32', dims: [CLASSES] }],
  extra: 'dynamic_batching { max_queue_delay_microseconds: 50000 } instance_group { kind: KIND_CPU }',
})

export async function benchPytorch(schedule: Schedule): Promise<void> {
  if (!existsSync(FRAMEWORKS_PYTHON)) throw new Error('the pytorch section needs `npm run setup -- --frameworks`')
  const repository = scratchFolder()
  const modelFile = join(writeModel(repository, RESNET, CONFIG, { '1/': '' }), '1/model.pt')
  execFileSync(FRAMEWORKS_PYTHON, [SCRIPT, 'save', modelFile], { stdio: 'pipe' })
  const images = Array.from({ length: BATCH_SIZE }, (_, index) => imageOf(index))
  const inputFile = join(scratchFolder(), 'input')
  writeFileSync(inputFile, Buffer.concat(images.map(({ data }) => new Uint8Array(data.buffer))))

  const threads = countCores()
  const loop = driveLoop(spawn(FRAMEWORKS_PYTHON, [SCRIPT, 'loop', modelFile, inputFile, `${threads}`]), BATCH_SIZE)
  try {
    const reference = (await loop.run(0)).answers[0]!
    checkReference(reference)
    const exchanges = images.map((X, index) => {
      const Y: Floats = { datatype: 'FP32', shape: [1, CLASSES], data: Float32Array.from(reference[index]!) }
      return { inputs: { X }, expected: { Y } }
    })
    const request = new WrkRequest({ name: RESNET, exchanges })
    await withServer(startConsort(repository, ['--python', FRAMEWORKS_PYTHON]), async ({ url }) => {
      const served: Contender = async (load) => {
        await request.check(url)
        return request.runToTheEnd(url, load)
      }
      const [result] = await compare([served, ({ seconds }) => loop.run(seconds)], schedule, [CONNECTIONS])
      const [ours, bare] = result!.samples
      const printRow = startTable(
        `TorchScript in batches of ${BATCH_SIZE} on ${threads} threads, against a bare loop`,
        [['workload', -10], ['run by', -10], ...SAMPLE_COLUMNS, ['share of floor', 14], TARGET_COLUMN],
      )
      printRow(RESNET, 'consort', ...sampleCells(ours!), ratioCell(ours!, bare), TARGET.toFixed(2))
      printRow(RESNET, 'bare loop', ...sampleCells(bare!))
    })
  } finally {
    await loop.stop()
  }
}

function imageOf(index: number): Floats {
  const image = sampleFloats([1, ...IMAGE])
  return { ...image, data: image.data.map((value) => Math.sin(value * (index + 1))) }
}
