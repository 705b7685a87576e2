// The worker thread's end of pool/messages.ts.
import type { MessagePort } from 'node:worker_threads'
import { Allocator, type Logger, type LogLevel } from '@consort/tensor'
import { readJobs, writeReport, type Flat } from '../pool/codec.ts'
import type { Control, LogMessage } from '../pool/messages.ts'
import type { Instance, OpenInstance } from './instance.ts'
import { runJob, type JobContext } from './job.ts'
import { Lingerer } from './lingerer.ts'
import type { MergerClass } from './merger.ts'
import { ScriptLink } from './script-link.ts'
import type { Started } from './step.ts'
import { warmUp } from './warmup.ts'

/** Gives the functions that a worker's entry file exports to Piscina. */
export function host<Source>(
  openInstance: OpenInstance<Source>,
  Merger?: MergerClass,
): Control<Source> & { run(jobs: Flat): Promise<void> } {
  const instances = new Map<number, Instance>()
  const models = new Map<number, Started>()
  let port: MessagePort
  let context: JobContext
  let script: ScriptLink | undefined
  let lingerer: Lingerer | undefined
  let overlaps = false
  let previous: Promise<unknown> = Promise.resolve()

  /** Piscina starts a task as soon as it arrives, but a worker does one thing at a time. */
  function inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = previous.then(async () => {
      for (const bundle of lingerer?.startTask() ?? []) await runAll(bundle).catch(crash)
      return task()
    })
    previous = result.catch(() => {})
    return result
  }

  async function runAll(bundle: Flat): Promise<void> {
    for (const job of readJobs(bundle)) {
      const report = writeReport(await (script ? script.run(job) : runJob(job, context)))
      if (!lingerer?.reports.push(report)) port.postMessage(report)
    }
  }

  async function runAndLinger(first: Flat): Promise<void> {
    for (let bundle: Flat | undefined = first; bundle; bundle = lingerer?.next()) await runAll(bundle)
  }

  const logAt = (level: LogLevel) => (fields: object, message: string) => {
    port.postMessage({ kind: 'log', level, fields, message } satisfies LogMessage)
  }
  const log: Logger = { debug: logAt('debug'), info: logAt('info'), warn: logAt('warn'), error: logAt('error') }
  const merger = Merger && new Merger(models, log)

  return {
    async attach({ arena, owner, claims, port: reports, shortcut }) {
      port = reports
      lingerer = shortcut && new Lingerer(shortcut)
      context = { allocator: new Allocator(arena, owner), claims, models, merger }
    },

    open: ({ model, source }) =>
      inTurn(async () => {
        const instance = await openInstance(source, log, () => (script ??= new ScriptLink(port, context)).calls)
        instances.set(model, instance)
        return instance.file
      }),

    start: ({ model, config, warmups, concurrency }) =>
      inTurn(async () => {
        const started = { instance: instances.get(model)!, config }
        await started.instance.start(config)
        for (const warmup of warmups) await warmUp(started, warmup)
        models.set(model, started)
        overlaps = concurrency > 1
      }),

    close: ({ model }) =>
      inTurn(async () => {
        const instance = instances.get(model)
        instances.delete(model)
        models.delete(model)
        merger?.forget(model)
        await instance?.close()
      }),

    run: (bundle) => (overlaps ? runAll(bundle) : inTurn(() => runAndLinger(bundle))).catch(crash),
  }
}

/** A job that cannot be reported would hang its request. Ending the thread fails it, and frees what it wrote. */
function crash(error: unknown): void {
  queueMicrotask(() => {
    throw error
  })
}
