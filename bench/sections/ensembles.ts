// One call to an ensemble, against a client that calls the same models one by one.
import { Client } from 'consort/client'
import { readPipeline } from '../../packages/cli/dist/bench/pipeline.js'
import { direct, sequential, type Call } from '../../packages/cli/dist/bench/sequential.js'
import { checkAnswer } from '../answers.ts'
import { EXAMPLE_INPUTS, type Inputs } from '../examples.ts'
import { closedLoop, compare, CONNECTIONS, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { fromRoot, startConsort, withServer, type Server } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TINY } from '../workloads.ts'

export const ENSEMBLES = [TINY.name, ...Object.keys(EXAMPLE_INPUTS)]

export async function benchEnsembles(names: readonly string[], schedule: Schedule): Promise<void> {
  const printRow = startTable('Ensembles against their steps called one by one, through consort/client', [
    ['ensemble', -25],
    ['connections', 11],
    ['calls', -10],
    ...SAMPLE_COLUMNS,
    ['ratio', 6],
  ])

  async function bench(server: Server, name: string, inputs: Inputs): Promise<void> {
    const client = new Client(server.url, { connections: Math.max(...CONNECTIONS) })
    try {
      if (!(await client.isModelReady(name))) return console.log(`${name} did not load; \`npm start\` says why`)
      const model = await readPipeline(client, name)
      const calls = [direct(client, model), sequential(client, model)]
      // Every answer of both ways is held to the ensemble's first, so the two are also held to each other.
      const expected = await calls[0]!(inputs)
      const contender = (call: Call): Contender => {
        return (load) => closedLoop(async () => checkAnswer(name, await call(inputs), expected), load)
      }
      for (const { connections, samples } of await compare(calls.map(contender), schedule)) {
        const [whole, apart] = [samples[0]!, samples[1]!]
        printRow(name, connections, 'ensemble', ...sampleCells(whole), ratioCell(whole, apart))
        printRow(name, connections, 'one by one', ...sampleCells(apart))
      }
    } finally {
      await client.close()
    }
  }

  if (names.includes(TINY.name)) {
    await withServer(startConsort(repositoryOf(TINY)), (server) => bench(server, TINY.name, TINY.inputs))
  }
  const examples = Object.entries(EXAMPLE_INPUTS).filter(([name]) => names.includes(name))
  if (examples.length === 0) return
  // Examples whose weights were not downloaded fail to load, and the rest are measured.
  await withServer(startConsort(fromRoot('models'), ['--exit-on-error=false']), async (server) => {
    for (const [name, inputs] of examples) await bench(server, name, await inputs())
  })
}
