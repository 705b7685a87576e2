// Sentence embedding under wrk, beside a loop that runs the same model on the same sentences with no server.
import { openBareModel } from '../embed/bare.ts'
import type { Embedder } from '../embed/models.ts'
import { sentences } from '../embed/sentences.ts'
import { compare, CONNECTIONS, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TARGET_COLUMN, type Scores } from '../targets.ts'
import { WrkRequest } from '../wrk.ts'

export async function benchEmbed(embedders: readonly Embedder[], schedule: Schedule, scores: Scores): Promise<void> {
  const printRow = startTable('Sentences of 4 to 32 words under wrk, against the floor: a bare ONNX Runtime loop', [
    ['workload', -10],
    ['connections', 11],
    ['run by', -20],
    ...SAMPLE_COLUMNS,
    ['share of floor', 14],
    TARGET_COLUMN,
  ])
  const bare = await openBareModel(sentences())
  try {
    for (const embedder of embedders) {
      const { name, floorBatchSize } = embedder
      const [singly, batched] = [bare.loop(1), bare.loop(floorBatchSize)]
      const isBatched = (connections: number) => floorBatchSize > 1 && connections >= floorBatchSize
      const floor: Contender = (load) => (isBatched(load.connections) ? batched : singly)(load)
      await withServer(startConsort(repositoryOf(embedder)), async ({ url }) => {
        const served = new WrkRequest({ name, exchanges: bare.exchanges }).checkedOn(url)
        for (const { connections, samples } of await compare([served, floor], schedule)) {
          const loop = isBatched(connections) ? `loop, sorted by ${floorBatchSize}` : 'loop, one by one'
          const target = connections === CONNECTIONS[1] ? scores.record(name, 'floor', samples[0]!, samples[1]) : ''
          printRow(
            name,
            connections,
            'consort',
            ...sampleCells(samples[0]!),
            ratioCell(samples[0]!, samples[1]),
            target,
          )
          printRow(name, connections, loop, ...sampleCells(samples[1]!))
        }
      })
    }
  } finally {
    await bare.close()
  }
}
