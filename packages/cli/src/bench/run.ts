// `consort bench`: finds or starts the server, measures, and prints.
import type { Client } from '@consort/client'
import { messageOf } from '@consort/tensor'
import type { BenchFlags } from '../commands/bench.ts'
import { connect } from '../connect.ts'
import { listModels, withCallees } from '../infer/callees.ts'
import { parametersOf } from '../infer/options.ts'
import { warn } from '../infer/printer.ts'
import { readInputs } from '../inputs/index.ts'
import { nextSignal } from '../shutdown.ts'
import { paintFor, printable } from '../terminal.ts'
import { startChild, type Child } from './child.ts'
import { measure, plannedSeconds } from './measure.ts'
import { readPipeline } from './pipeline.ts'
import { formatReport } from './print.ts'
import { Progress } from './progress.ts'
import type { Report } from './report.ts'
import { variantsOf } from './variants.ts'
import type { Work } from './ways.ts'

/** Beyond the turns themselves: for the first answers, and for those under way at the end of each turn. */
const SPARE_SECONDS = 20
const INTERRUPTED = 130

/** Gives the exit status. */
export async function bench(name: string, serveFlags: readonly string[], flags: BenchFlags): Promise<number> {
  const progress = new Progress(process.stderr)
  const stop = new AbortController()
  let isInterrupted = false
  void nextSignal().then(() => {
    isInterrupted = true
    stop.abort('interrupted')
    // It may be waited for as an input.
    process.stdin.destroy()
  })
  const aborted = new Promise<never>((_, reject) => (stop.signal.onabort = () => reject(stop.signal.reason as Error)))
  aborted.catch(() => {})

  const limit = flags.timeLimit ?? plannedSeconds(flags, 2) + SPARE_SECONDS
  let child: Child | undefined
  let client: Client | undefined
  try {
    if (flags.modelRepository) {
      const models = await withCallees([name], await listModels(flags.modelRepository))
      const python = flags.python ? [`--python=${flags.python}`] : []
      child = startChild(flags.modelRepository, models, [...python, ...serveFlags], (message) => {
        progress.clear()
        console.error(printable(message))
      })
      child.ended.then(
        (account) => stop.abort(account),
        (error) => stop.abort(error),
      )
      progress.say('loading the models')
    }
    client = connect(child ? await Promise.race([child.url, aborted]) : flags.url, flags)
    progress.clear()
    const { signal } = stop
    setTimeout(() => stop.abort(`it reached its --time-limit of ${limit} s`), 1000 * limit).unref()
    // Standard input may never end.
    const work = await Promise.race([readWork(client, name, flags, signal), aborted])
    progress.say('waiting for the first answer')
    const report = await measure({ ...work, isOwnServer: child !== undefined }, flags, progress, signal)
    progress.clear()
    console.log(flags.json ? JSON.stringify(report, undefined, 2) : formatReport(report, paintFor(process.stdout)))
    return isInterrupted ? INTERRUPTED : Number(!isClean(report))
  } catch (error) {
    progress.clear()
    const problem = stop.signal.aborted ? `nothing was measured: ${messageOf(stop.signal.reason)}` : messageOf(error)
    console.error(`${paintFor(process.stderr).red('error:')} ${printable(problem)}`)
    return isInterrupted ? INTERRUPTED : 1
  } finally {
    stop.abort()
    await Promise.all([client?.close(), child?.stop()])
  }
}

async function readWork(client: Client, name: string, flags: BenchFlags, signal: AbortSignal): Promise<Work> {
  const at = { version: flags.modelVersion, signal }
  const [metadata, config] = await Promise.all([client.modelMetadata(name, at), client.modelConfig(name, at)])
  const request = await readInputs({ ...flags, random: true }, metadata, config, warn)
  const { options } = request
  const { outputs, sequence, classification = {} } = options
  if (sequence || Object.keys(classification).length > 0) {
    warn("the request's sequence and classification are left out")
  }
  const model = await readPipeline(client, name, { ...at, outputs: outputs?.length ? outputs : undefined })
  return { client, model, variants: await variantsOf(request), options: parametersOf(flags, options) }
}

function isClean({ complete, same_answer, levels }: Report): boolean {
  return (
    complete && same_answer !== false && levels.every(({ direct, sequential }) => !direct.failed && !sequential?.failed)
  )
}
