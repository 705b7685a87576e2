// Ensemble or script: the same three small steps, driven in each of the ways that a pipeline can be written.
import { compare, CONNECTIONS, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { PYTHON_CHAIN, scripted, TINY, type Chain, type Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export const SCRIPTED_CHAINS = [TINY, PYTHON_CHAIN]

const OVERLAP = CONNECTIONS[1]

/** By title. The ensemble is first. */
export function driversOf(chain: Chain): Map<string, Workload> {
  const drivers = new Map<string, Workload>([['ensemble', chain]])
  for (const language of ['python', 'javascript'] as const) {
    for (const concurrency of [1, OVERLAP]) {
      const title = `${language} script${concurrency > 1 ? `, ${concurrency} at once` : ''}`
      drivers.set(title, scripted(`${chain.name}_by_${language}_${concurrency}`, chain, language, concurrency))
    }
  }
  return drivers
}

export async function benchScripts(chains: readonly Chain[], schedule: Schedule): Promise<void> {
  const printRow = startTable('Three small steps under wrk, as an ensemble and as a script that calls them in turn', [
    ['steps', -6],
    ['connections', 11],
    ['driven by', -29],
    ...SAMPLE_COLUMNS,
    ['share of ensemble', 17],
  ])
  for (const chain of chains) {
    const drivers = driversOf(chain)
    await withServer(startConsort(repositoryOf(...drivers.values())), async ({ url }) => {
      const contenders = [...drivers.values()].map((workload) => new WrkRequest(workload).checkedOn(url))
      for (const { connections, samples } of await compare(contenders, schedule)) {
        for (const [index, title] of [...drivers.keys()].entries()) {
          const sample = samples[index]!
          const share = index === 0 ? '' : ratioCell(sample, samples[0])
          printRow(chain.isPython ? 'Python' : 'ONNX', connections, title, ...sampleCells(sample), share)
        }
      }
    })
  }
}
