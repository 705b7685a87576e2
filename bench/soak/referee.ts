// Knows what was done to the server and when, and judges each request by that. It does no I/O.
import { differenceOf } from '../../packages/cli/dist/bench/answers.js'
import { OVERLOADED, type Ints, type Pipeline } from './pipelines.ts'
import { amountOf, isOnnx, SEQUENCE_IDLE_MS, stepOf, type StepName } from './steps.ts'

/** A fault, from just before it was done until the server had got over it. */
export interface Fault {
  readonly kind: 'death' | 'reload'
  readonly step: StepName
  readonly fromMs: number
  untilMs: number
  /** Whether a request has failed because of it. */
  hasFailedOne?: boolean
}

/** A request, a stream or a whole sequence, as its client saw it. */
export interface Visit {
  readonly pipeline: Pipeline
  readonly inputs: readonly Ints[]
  readonly answers: readonly Ints[]
  readonly fromMs: number
  readonly untilMs: number
  /** When the last request that was answered had been sent. */
  readonly lastSentMs?: number
  readonly ending: 'whole' | 'left' | Error
}

const MOST_PROBLEMS = 20
const DEATH = /died|has no live instance/
const OVERLOAD = /is overloaded/
const LOST_SEQUENCE = /START/

export class Referee {
  readonly problems: string[] = []
  /** How often each thing has happened. */
  readonly tally: Map<string, number>
  explainedErrors = 0
  readonly #faults: Fault[] = []
  readonly #limitMs: number

  /** All of `required` must happen, and nothing may take longer than `limitMs`. */
  constructor(required: readonly string[], limitMs: number) {
    this.tally = new Map(required.map((name) => [name, 0]))
    this.#limitMs = limitMs
  }

  get missing(): string[] {
    return [...this.tally].flatMap(([name, count]) => (count === 0 ? [name] : []))
  }

  count(name: string): void {
    this.tally.set(name, (this.tally.get(name) ?? 0) + 1)
  }

  fail(problem: string): void {
    if (this.problems.length < MOST_PROBLEMS) this.problems.push(problem)
  }

  /** Gives up on a task that does not end, and tells it so. What it throws is a problem too. */
  async watch(subject: string, task: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const controller = new AbortController()
    let timer: NodeJS.Timeout | undefined
    const overdue = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no end within ${this.#limitMs} ms`)), this.#limitMs)
    })
    try {
      await Promise.race([task(controller.signal), overdue])
    } catch (error) {
      this.fail(`${subject}: ${(error as Error).message}`)
      controller.abort()
    } finally {
      clearTimeout(timer)
    }
  }

  /** Its maker sets `untilMs`. */
  begin(kind: Fault['kind'], step: StepName, fromMs: number): Fault {
    const fault = { kind, step, fromMs, untilMs: Infinity }
    this.#faults.push(fault)
    return fault
  }

  /** ONNX steps share a host, and so their deaths. */
  faults(kind: Fault['kind'], step: StepName, fromMs = -Infinity, untilMs = Infinity): Fault[] {
    const strikes = (at: Fault) => at.step === step || (kind === 'death' && isOnnx(at.step) && isOnnx(step))
    return this.#faults.filter((at) => at.kind === kind && strikes(at) && at.fromMs <= untilMs && at.untilMs >= fromMs)
  }

  /** Throws unless the answers are right as far as they go, and only a fault or the client has cut them short. */
  judge(visit: Visit): void {
    const differences = this.#editsSeenBy(visit).map((edits) => {
      const expected = visit.pipeline.expect(visit.inputs, (step) => amountOf(step, edits.get(step)!))
      return differenceFrom(expected, visit)
    })
    if (differences.every(Boolean)) throw new Error(`wrong answer: ${differences[0]}`)
    if (!(visit.ending instanceof Error)) return
    if (!this.#explains(visit, visit.ending.message)) throw new Error(`no fault explains: ${visit.ending.message}`)
    this.explainedErrors++
  }

  /** A step that is being reloaded may be the old or the new, but is the same one for all rows and items. */
  #editsSeenBy({ pipeline, fromMs, untilMs }: Visit): Map<StepName, number>[] {
    let choices = [new Map<StepName, number>()]
    for (const step of pipeline.steps) {
      const reloads = this.faults('reload', step, -Infinity, untilMs)
      const done = reloads.filter((reload) => reload.untilMs < fromMs).length
      const counts = Array.from({ length: reloads.length - done + 1 }, (_, more) => done + more)
      choices = choices.flatMap((choice) => counts.map((count) => new Map(choice).set(step, count)))
    }
    return choices
  }

  /** The error must name the step that was struck. A reload explains none. */
  #explains({ pipeline, fromMs, untilMs, lastSentMs = Infinity }: Visit, message: string): boolean {
    if (pipeline === OVERLOADED) return OVERLOAD.test(message)
    return pipeline.steps.some((step) => {
      if (!message.includes(`'${step}'`)) return false
      const met = (kind: Fault['kind']) => this.faults(kind, step, fromMs, untilMs).length > 0
      if (DEATH.test(message) && isOnnx(step)) {
        const deaths = this.faults('death', step, fromMs, untilMs)
        // A step in a host of its own has no live instance after a kill as it loads, or after three in a row.
        const [sinceMs, kills] = message.includes('keeps dying') ? [fromMs - 10_000, 3] : [fromMs, 2]
        const own = this.faults('death', step, sinceMs, untilMs).filter((death) => death.step === step)
        if (!message.includes('died')) return deaths.length > 0 && own.length >= kills
        // Only the call that was alone, or was being run again by itself, fails with an ONNX host.
        const death = deaths.find(({ hasFailedOne }) => !hasFailedOne)
        return death !== undefined && (death.hasFailedOne = true)
      }
      if (DEATH.test(message)) return met('death')
      const mayBeLost = (met('death') && !isOnnx(step)) || untilMs - lastSentMs >= SEQUENCE_IDLE_MS
      return stepOf(step).spec.sequenceBatching !== undefined && LOST_SEQUENCE.test(message) && mayBeLost
    })
  }
}

function differenceFrom(expected: readonly Ints[], { answers, ending }: Visit): string | undefined {
  const isCountWrong = ending === 'whole' ? answers.length !== expected.length : answers.length > expected.length
  if (isCountWrong) return `${answers.length} responses, not ${expected.length}`
  for (const [at, Y] of answers.entries()) {
    const difference = differenceOf({ Y }, { Y: expected[at]! })
    if (difference) return `in response ${at}, ${difference}`
  }
  return undefined
}
