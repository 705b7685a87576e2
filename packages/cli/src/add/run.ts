import { constants } from 'node:os'
import { addModel, parseSource, type Context } from '@consort/hub'
import { messageOf } from '@consort/tensor'
import { Progress } from '../bench/progress.ts'
import { progressText } from '../format.ts'
import { nextSignal } from '../shutdown.ts'
import { printable } from '../terminal.ts'
import { usageOf } from './usage.ts'

export interface AddFlags {
  readonly modelRepository: string
  readonly as?: string
  readonly python?: string
}

/** Gives the exit status. */
export async function add(text: string, flags: AddFlags): Promise<number> {
  const interruption = new AbortController()
  void nextSignal().then((name) => interruption.abort(name))
  const progress = new Progress(process.stderr)
  let shown = ''
  const context: Context = {
    python: flags.python,
    signal: interruption.signal,
    onStep(step) {
      progress.clear()
      console.error(printable(`${text}: ${step}`))
    },
    onProgress(...state) {
      const line = printable(progressText(...state))
      if (line !== shown) progress.say((shown = line))
    },
  }

  try {
    const source = parseSource(text)
    const name = flags.as ?? source.name
    const added = await addModel(source, flags.modelRepository, name, context).finally(() => progress.clear())
    console.log(usageOf(name, flags.modelRepository, added))
    return 0
  } catch (error) {
    if (interruption.signal.aborted) return 128 + constants.signals[interruption.signal.reason as NodeJS.Signals]
    console.error(printable(`error: cannot add ${text}: ${messageOf(error)}`))
    return 1
  }
}
