// A call into ONNX Runtime costs more than a small model does, so a chain that keeps coming back gets one session.
import type { Logger } from '@consort/tensor'
import type { JobMessage } from '../../pool/messages.ts'
import type { Chain, Merger } from '../../thread/merger.ts'
import type { Started } from '../../thread/step.ts'
import { OnnxChain, sameNumbers } from './chain.ts'

/** One more takes the place of the oldest, which has to earn its session again. */
const MOST_CHAINS = 64

interface Entry {
  readonly model: number
  readonly onward: JobMessage['onward']
  readonly chain: OnnxChain
}

export class OnnxMerger implements Merger {
  readonly #models: ReadonlyMap<number, Started>
  readonly #log: Logger
  readonly #entries: Entry[] = []

  constructor(models: ReadonlyMap<number, Started>, log: Logger) {
    this.#models = models
    this.#log = log
  }

  chainOf({ model, onward }: JobMessage): Chain {
    const known = this.#entries.find((entry) => entry.model === model && sameLinks(entry.onward, onward))
    if (known) return known.chain
    if (this.#entries.length === MOST_CHAINS) this.#drop(this.#entries[0]!)
    const steps = [{ model, sources: [] }, ...onward].map(({ model, sources }) => {
      return { ...this.#models.get(model)!, sources }
    })
    const chain = new OnnxChain(steps, onward.at(-1)!.outputs, this.#log)
    this.#entries.push({ model, onward, chain })
    return chain
  }

  forget(model: number): void {
    const uses = (entry: Entry): boolean => [entry, ...entry.onward].some((step) => step.model === model)
    for (const entry of this.#entries.filter(uses)) this.#drop(entry)
  }

  #drop(entry: Entry): void {
    this.#entries.splice(this.#entries.indexOf(entry), 1)
    entry.chain.close()
  }
}

function sameLinks(links: Entry['onward'], others: Entry['onward']): boolean {
  if (links.length !== others.length) return false
  return links.every(({ model, sources, outputs }, at) => {
    const other = others[at]!
    return model === other.model && sameNumbers(sources, other.sources) && sameNumbers(outputs, other.outputs)
  })
}
