// Real models as `consort add` writes them, over the OpenAI routes, beside the servers that people use for them.
import { execFileSync } from 'node:child_process'
import { setTimeout } from 'node:timers/promises'
import { FRAMEWORKS_PYTHON } from '../../scripts/python.ts'
import type { Endpoint } from '../hub/clients.ts'
import { installPeers } from '../hub/peers.ts'
import { textSource } from '../hub/texts.ts'
import type { HubWorkload } from '../hub/workloads.ts'
import { closedLoop, compare, type Contender, type Schedule } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot, startConsort, withServers, type StartServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable, whole } from '../table.ts'
import { TARGET_COLUMN } from '../targets.ts'

const MODEL = 'model'
const TOLERANCE = 1e-4
/** OpenMP's threads spin for 200 ms after a peer's last request, which would count against the next contender. */
const PAUSE_MS = 300
/** The bench unsets NODE_EXTRA_CA_CERTS for its servers, and a download may need it. */
const ORIGINAL_ENV = { ...process.env }

export async function benchHub(
  workloads: readonly HubWorkload[],
  schedule: Schedule,
  hasPeers: boolean,
): Promise<void> {
  if (hasPeers) installPeers()
  const printRow = startTable('Real models over the OpenAI routes, as `consort add` writes them', [
    ['workload', -8],
    ['clients', 7],
    ['server', -9],
    ['unit', -6],
    ...SAMPLE_COLUMNS,
    ['slowest first token ms', 22],
    ['times peer', 10],
    TARGET_COLUMN,
  ])
  const repositories = new Map<string, string>()
  for (const workload of workloads) {
    const { name, clients, unit, target } = workload
    const source = await workload.source()
    if (!repositories.has(source)) repositories.set(source, repositoryWith(source))
    const starts: StartServer[] = hasPeers ? [startConsort, () => workload.startPeer(source)] : [startConsort]
    await withServers(starts, repositories.get(source)!, async (servers) => {
      const contenders = servers.map(({ url }, at) => contenderFor(workload, { url, model: at === 0 ? MODEL : source }))
      const checkAgreement = async () => agree(name, await Promise.all(contenders.map(({ probe }) => probe())))
      await checkAgreement()
      const runs = contenders.map(({ run }) => run)
      const { samples } = (await compare(runs, schedule, [clients]))[0]!
      await checkAgreement()
      samples.forEach((sample, at) => {
        const { firstTokensMs } = contenders[at]!
        const firstToken = firstTokensMs.length > 0 ? whole(Math.max(...firstTokensMs)) : ''
        const ratios = at === 0 ? [ratioCell(sample, samples[1]), target.toFixed(2)] : []
        printRow(name, clients, servers[at]!.name, unit, ...sampleCells(sample), firstToken, ...ratios)
      })
    })
  }
}

function repositoryWith(source: string): string {
  const repository = scratchFolder()
  const flags = ['--model-repository', repository, '--as', MODEL, '--python', FRAMEWORKS_PYTHON]
  execFileSync(process.execPath, [fromRoot('dist/lib/cli.js'), 'add', source, ...flags], {
    env: ORIGINAL_ENV,
    stdio: 'pipe',
  })
  return repository
}

/** The probes have texts of their own, since the servers get through the load's at different rates. */
function contenderFor(workload: HubWorkload, endpoint: Endpoint) {
  const [loadTexts, probeTexts] = [textSource(1), textSource(2)]
  const firstTokensMs: number[] = []
  const run: Contender = async (load) => {
    await setTimeout(PAUSE_MS)
    let [requests, units] = [0, 0]
    const sample = await closedLoop(async () => {
      const { count, firstTokenMs } = await workload.send(endpoint, loadTexts)
      requests++
      units += count
      if (firstTokenMs !== undefined) firstTokensMs.push(firstTokenMs)
    }, load)
    return { ...sample, perSecond: (sample.perSecond * units) / requests }
  }
  return { run, firstTokensMs, probe: async () => (await workload.send(endpoint, probeTexts)).values }
}

function agree(workload: string, [ours, theirs]: (readonly number[])[]): void {
  if (!theirs) return
  const isSame =
    ours!.length === theirs.length && ours!.every((value, at) => Math.abs(value - theirs[at]!) <= TOLERANCE)
  if (!isSame) throw new Error(`on ${workload}, Consort's answer is not within ${TOLERANCE} of its peer's`)
}
