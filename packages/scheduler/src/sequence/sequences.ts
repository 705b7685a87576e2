import type { ModelConfig } from '@consort/config'
import type { Sequence as SequenceFlags } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import type { Backend } from '../backend.ts'
import type { Timer } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { List } from '../list.ts'
import { checkCorrelationId } from './controls.ts'
import { Sequence } from './sequence.ts'

/** Every integer type of CORRID can hold this. */
const MAX_INVENTED_ID = 2 ** 31 - 1

export interface Slot {
  readonly instance: number
  /** Under the direct strategy, its row in every batch. */
  readonly row: number
}

/** The sequences of one stateful model version: who has which slot, and who waits for one. */
export class Sequences implements Dependent {
  readonly config: ModelConfig
  readonly #context: SchedulerContext
  readonly #instances: readonly Backend[]
  /** The newest of each id. */
  readonly #byId = new Map<SequenceFlags['id'], Sequence>()
  /** For each instance, by row. */
  readonly #seated: Map<number, Sequence>[]
  readonly #backlog = new List<Sequence>()
  #lastInvented = 0

  constructor(config: ModelConfig, instances: readonly Backend[], context: SchedulerContext) {
    this.config = config
    this.#context = context
    this.#seated = instances.map(() => new Map())
    this.#instances = instances
  }

  /** How many sequences hold a slot. */
  get seated(): number {
    return this.#seated.reduce((sum, { size }) => sum + size, 0)
  }

  get backlog(): number {
    return this.#backlog.size
  }

  live(id: SequenceFlags['id']): Sequence | undefined {
    const sequence = this.#byId.get(id)
    return sequence?.isOpen ? sequence : undefined
  }

  allLive(): Sequence[] {
    return [...this.#byId.values()].filter(({ isOpen }) => isOpen)
  }

  /** For a request to an iterative model that brings no id. It is of the CORRID control's type, and not in use. */
  inventId(): SequenceFlags['id'] {
    const isText = this.config.sequence!.controls.some(({ datatype }) => datatype === 'BYTES')
    for (;;) {
      this.#lastInvented = (this.#lastInvented % MAX_INVENTED_ID) + 1
      const id = isText ? String(this.#lastInvented) : this.#lastInvented
      if (!this.#byId.has(id)) return id
    }
  }

  /** Why a request with these flags cannot come in now, if it cannot. The wording keeps Triton's fragments. */
  refusal(flags: SequenceFlags | undefined): Failure | undefined {
    if (!flags?.id) {
      const message = `inference request to model '${this.config.name}' must specify a non-zero or non-empty correlation ID (sequence_id)`
      return { code: 'INVALID_ARG', message }
    }
    const mismatch = checkCorrelationId(this.config, flags.id)
    return mismatch ?? (flags.start || this.live(flags.id) ? undefined : this.mustStart(flags.id))
  }

  mustStart(id: SequenceFlags['id']): Failure {
    const { name, sequence } = this.config
    const reason = sequence!.isIterative
      ? 'an iterative sequence has only one request'
      : `one is forgotten after END, a cancellation, an unload, its instance's death or ${sequence!.idleUs} idle microseconds`
    const message =
      `inference request for sequence ${id} to model '${name}' must specify the START flag on the first request of ` +
      `the sequence; ${reason}`
    return { code: 'INVALID_ARG', message }
  }

  checkBacklog(): Failure | undefined {
    const most = this.#context.limits.maxSequenceBacklog
    if (this.#backlog.size < most) return undefined
    const message = `model '${this.config.name}' has no free sequence slot, and its backlog of ${most} sequences is full (--max-sequence-backlog)`
    return { code: 'UNAVAILABLE', message }
  }

  /** Calls nothing back. The sequence is to be advanced once it has its first turn. */
  begin(id: SequenceFlags['id']): Sequence {
    const previous = this.#byId.get(id)
    const sequence = new Sequence(this, id, previous)
    this.#byId.set(id, sequence)
    if (this.#backlog.size > 0 || !this.#seat(sequence)) sequence.place = this.#backlog.push(sequence)
    return sequence
  }

  /** Takes away its slot, or its place in the backlog. */
  unseat(sequence: Sequence): void {
    if (sequence.place) this.#backlog.remove(sequence.place)
    if (sequence.slot) this.#seated[sequence.slot.instance]!.delete(sequence.slot.row)
    sequence.place = sequence.slot = undefined
    this.seatBacklog()
  }

  /** For when a slot may have come free. */
  seatBacklog(): void {
    for (let next; (next = this.#backlog.first) && this.#seat(next.value);) {
      this.#backlog.remove(next)
      next.value.place = undefined
      next.value.advance()
    }
    this.#context.budget.recheck()
  }

  /** `previous` is an earlier one of its id that is still running. */
  forget(sequence: Sequence, previous: Sequence | undefined): void {
    if (this.#byId.get(sequence.id) !== sequence) return
    if (previous) this.#byId.set(sequence.id, previous)
    else this.#byId.delete(sequence.id)
  }

  whenIdleTooLong(callback: () => void): Timer {
    const { clock } = this.#context
    return clock.at(clock.nowUs() + this.config.sequence!.idleUs, callback, { keepsAlive: false })
  }

  instanceLost(instance: number): void {
    for (const sequence of [...this.#seated[instance]!.values()]) sequence.instanceLost()
  }

  close(): void {
    for (const sequence of [...this.#byId.values()]) sequence.close()
  }

  waitsFor(): Wait {
    const on = this.#seated.flatMap((rows) => [...rows.values()])
    return { need: 'any', on, wants: `a sequence slot of model '${this.config.name}'` }
  }

  /** On the instance with the fewest, in its lowest free row, so that batches need few fillers. */
  #seat(sequence: Sequence): boolean {
    const { slots, strategy } = this.config.sequence!
    const avoidsDraining = this.#instances.some(({ isAlive, isDraining }) => isAlive && !isDraining)
    const withRoom = (isFit: (instance: Backend) => boolean): Map<number, Sequence>[] =>
      this.#seated.filter(({ size }, at) => {
        const instance = this.#instances[at]!
        return size < slots && isFit(instance) && !(avoidsDraining && instance.isDraining)
      })
    // One that is being replaced will do. One that cannot be is taken only if all are so, to fail the request promptly.
    const allLost = this.#instances.every(({ capacity }) => capacity === 0)
    const alive = withRoom(({ isAlive }) => isAlive)
    const choices = alive.length > 0 ? alive : withRoom(({ capacity }) => capacity > 0 || allLost)
    if (choices.length === 0) return false
    const rows = choices.reduce((least, rows) => (rows.size < least.size ? rows : least))
    let row = strategy.kind === 'direct' ? 0 : rows.size
    while (rows.has(row)) row++
    rows.set(row, sequence)
    sequence.slot = { instance: this.#seated.indexOf(rows), row }
    return true
  }
}
