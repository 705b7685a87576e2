// What a runtime in this process says, cut down to what the sender of one request cares about.
import type { Logger } from '@consort/tensor'
import { printable } from '../terminal.ts'
import { warn } from './printer.ts'

interface HoldingLog {
  readonly log: Logger
  /** Gives the errors so far, which were held back since those of a load may end the command. */
  release(): string[]
  /** For closing, when the runtime would complain of work that was cancelled on purpose. */
  mute(): void
}

/** Shows warnings, and whatever models print. */
export function holdingLog(): HoldingLog {
  let held: string[] | undefined = []
  let isMuted = false
  const show =
    (otherwise?: (message: string) => unknown): Logger['info'] =>
    (fields, message) => {
      if ('instance' in fields && fields.instance) console.error(printable(`${String(fields.instance)}: ${message}`))
      else if (!isMuted) otherwise?.(message)
    }
  // A config's warning has the word after its place already.
  const warnOnce = (message: string): void => warn(message.replace(': warning: ', ': '))
  const error = show((message) => (held ? held.push(message) : warn(message)))
  return {
    log: { debug() {}, info: show(), warn: show(warnOnce), error },
    release() {
      const errors = held ?? []
      held = undefined
      return errors
    },
    mute: () => void (isMuted = true),
  }
}
