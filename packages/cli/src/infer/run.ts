// `consort infer`, from flags to an exit status.
import { mkdir } from 'node:fs/promises'
import { constants } from 'node:os'
import { messageOf } from '@consort/tensor'
import type { InferFlags } from '../commands/infer.ts'
import { readInputs } from '../inputs/index.ts'
import { nextSignal } from '../shutdown.ts'
import { paintFor, printable } from '../terminal.ts'
import { requestOptions } from './options.ts'
import { Printer, warn } from './printer.ts'
import { isDecoupled, type Target } from './target.ts'

const NO_EXPLANATION = 'the server gave no explanation: --explain needs Consort, started with --debug-tensors'

export async function run(model: string, flags: InferFlags): Promise<number> {
  let target: Target | undefined
  let interruption: NodeJS.Signals | undefined
  const stop = new AbortController()
  process.stdout.on('error', (error) => stop.abort(error))
  try {
    target = await open(model, flags)
    const request = await readInputs(flags, target.metadata, target.config, warn)
    if (flags.save !== undefined) await mkdir(flags.save, { recursive: true })
    const options = { ...requestOptions(flags, request.options, target), signal: stop.signal }

    // Before this there is nothing to cancel, so a signal may simply end the process.
    void nextSignal().then((name) => stop.abort((interruption = name)))
    const deadline = deadlineOf(flags)
    deadline?.addEventListener('abort', () => stop.abort(deadline.reason))
    const printer = new Printer(flags, options, isDecoupled(target.config))
    try {
      for await (const result of target.call(request.inputs, options)) await printer.print(result)
    } catch (error) {
      if (!stop.signal.aborted) await printer.printFailure(error)
      throw error
    }
    if (flags.explain && !printer.isExplained) throw new Error(NO_EXPLANATION)
    return 0
  } catch (error) {
    return interruption ? 1 : report(stop.signal.aborted ? stop.signal.reason : error)
  } finally {
    await target?.close()
    // What a full pipe has not taken would keep the process alive. No model runs any more, so this is safe.
    if (interruption) process.exit(128 + constants.signals[interruption])
  }
}

async function open(model: string, flags: InferFlags): Promise<Target> {
  if (flags.modelRepository) return (await import('./local.ts')).openLocal(model, flags.modelRepository, flags)
  const deadline = deadlineOf(flags)
  return (await import('./remote.ts')).openRemote(model, flags, deadline).catch((error: unknown) => {
    throw deadline?.aborted ? deadline.reason : error
  })
}

function deadlineOf({ timeout }: InferFlags): AbortSignal | undefined {
  if (timeout === undefined) return undefined
  const deadline = new AbortController()
  setTimeout(() => deadline.abort(new Error(`gave up after ${timeout} s (--timeout)`)), timeout * 1000).unref()
  return deadline.signal
}

/** A reader that has seen enough, as `head` has, is no failure. */
function report(error: unknown): number {
  if ((error as NodeJS.ErrnoException).code === 'EPIPE') return 0
  console.error(`${paintFor(process.stderr).red('error:')} ${printable(messageOf(error).trimEnd())}`)
  return 1
}
