import { oneOf, seeded, type Pick } from '../chance.ts'
import { Coverage } from './coverage.ts'
import { lengthen, mutate } from './mutate.ts'
import { check, execute, LONGEST_INPUT_BYTES, type Target } from './target.ts'

/** With more for each byte, which is ample for work that grows in line with the input and too little for any other. */
const LONGEST_EXECUTION_US = 1_000_000
const US_PER_BYTE = 1
/** One step in so many has a long string, and takes about as long as the others together. */
const STEPS_PER_LONG_STRING = 500

/** Breeds from every input that has reached new code. */
export class Fuzzer {
  readonly corpus: Buffer[] = []
  readonly coverage = new Coverage()
  /** The shortest input for each place that has thrown. */
  readonly finds = new Map<string, { input: Buffer; error: unknown }>()
  executions = 0
  accepted = 0
  /** The input that is running, or that ran last. */
  current: Buffer = Buffer.of()
  readonly #target: Target
  readonly #pick: Pick
  /** The seeds, and those of the corpus that were accepted. The rest are refused early, and so are most of their mutants. */
  readonly #sound: Buffer[]

  constructor(target: Target, seed: number) {
    this.#target = target
    this.#pick = seeded(seed)
    this.#sound = [...target.seeds]
  }

  step(): Promise<void> | void {
    const pick = this.#pick
    const parent = () => oneOf(pick, this.corpus.length > 0 && pick(2) ? this.corpus : this.#sound)
    let input = parent()
    for (let changes = 1 + pick(pick(5)); changes > 0; changes--) input = mutate(this.#target, input, parent(), pick)
    return this.try(pick(STEPS_PER_LONG_STRING) === 0 ? lengthen(this.#target, input, pick) : input)
  }

  /** Gives a promise only if the target does. */
  try(input: Buffer): Promise<void> | void {
    this.executions++
    this.current = input
    const start = process.cpuUsage()
    const keep = (isAccepted: boolean): void => {
      if (isAccepted) this.accepted++
      const { user } = process.cpuUsage(start)
      check(user < LONGEST_EXECUTION_US + US_PER_BYTE * input.length, `${input.length} bytes of input took ${user} µs`)
      if (!this.coverage.advance() || input.length > LONGEST_INPUT_BYTES) return
      this.corpus.push(input)
      if (isAccepted) this.#sound.push(input)
    }
    try {
      const outcome = execute(this.#target, input)
      return outcome instanceof Promise ? outcome.then(keep).catch(this.record) : keep(outcome)
    } catch (error) {
      this.record(error)
    }
  }

  readonly record = (error: unknown): void => {
    this.coverage.advance()
    const input = this.current
    const place = /^ +at .*(\n +at .*){0,2}/m.exec(String((error as Error).stack))?.[0] ?? ''
    if (input.length < (this.finds.get(place)?.input.length ?? Infinity)) this.finds.set(place, { input, error })
  }
}
