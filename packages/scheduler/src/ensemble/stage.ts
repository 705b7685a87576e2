/*
 * Decoupled steps cut an ensemble into a line of stages, each with the steps that run once for every item of its stream:
 *
 *   request ─► steps ─► producer ═► items ─► steps ─► producer ═► items ─► steps ─► responses
 *   └─────── stage 0 ───────────┘   └─────── stage 1 ─────────┘   └─────── stage 2 ─────────┘
 *
 * Stage 0 has one frame, and each later stage one for every item. Frames overlap freely on ordinary steps, and line up
 * again at gates: before a stateful step, and at the exit. A producer serves one frame at a time, since the items of a
 * later one could only pile up, or be paused while it holds what the earlier one needs. Items inherit what they
 * read of earlier streams, so a frame stays at the exit after its producer has started, until it has all of that.
 */
import type { Sequence } from '@consort/protocol'
import { releaseAll, type Failure } from '@consort/tensor'
import type { Response } from '../call.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { Frame } from './frame.ts'
import { Gate } from './gate.ts'
import { Heritage } from './heritage.ts'
import { Launcher } from './launcher.ts'
import type { Layout } from './layout.ts'
import { Pacer } from './pacer.ts'
import type { Run } from './run.ts'
import type { StepCall } from './step-call.ts'

export class Stage implements Dependent {
  readonly layout: Layout
  readonly next: Stage | undefined
  /** How many of its calls wait for a step's permit. */
  permitWaits = 0
  readonly #run: Run
  readonly #previous: Stage | undefined
  readonly #pacer: Pacer | undefined
  readonly #heritage: Heritage | undefined
  readonly #gates: readonly Gate[]
  /** Its step is the producer, or -1 in the last stage. Its next frame is the oldest. */
  readonly #exit: Gate
  readonly #launcher: Launcher
  #unstarted: Frame | undefined
  #newest: Frame | undefined
  #count = 0
  /** Whether a producer may still send it items. */
  #isFed = false
  /** Whether the frame at the exit has started its producer. */
  #isFeeding = false
  #hasFailure = false
  /** What frames that are ready stand at a gate for: their sequence's turn, the next producer, or word of being last. */
  #awaitsTurn = false
  #awaitsProducer = false
  #awaitsNextItem = false

  /** Makes the later stages too. */
  constructor(run: Run, stages: readonly Layout[], at = 0, previous?: Stage) {
    const heirlooms = previous?.layout.heirlooms.length
    this.layout = stages[at]!
    this.#run = run
    this.#previous = previous
    this.#launcher = new Launcher(run, this)
    this.#pacer = previous && new Pacer(run.context.budget, run.call.ticket)
    this.#heritage = heirlooms ? new Heritage(heirlooms) : undefined
    this.#gates = this.layout.statefulSteps.map((step) => new Gate(step))
    this.#exit = new Gate(this.layout.producer)
    this.next = at + 1 < stages.length ? new Stage(run, stages, at + 1, this) : undefined
  }

  add(frame: Frame): void {
    frame.number = this.#count++
    if (this.#exit.next) this.#newest!.next = frame
    this.#newest = frame
    this.#unstarted ??= frame
    this.#exit.next ??= frame
    for (const gate of this.#gates) gate.next ??= frame
  }

  /** Takes a producer's response, with the frame of its item if it has one. */
  receive(frame: Frame | undefined, { final, credit }: Response): void {
    if (final) this.#isFed = false
    if (credit) this.#pacer!.withhold(credit)
    if (!frame) return
    this.#heritage?.endow(frame)
    this.add(frame)
    this.#pacer!.grew(frame.byteLength)
    const overflow = this.#pacer!.arrived()
    if (overflow) this.#run.fail({ code: overflow.code, message: `the items of a stream: ${overflow.message}` })
  }

  receiveFailure(failure: Failure): void {
    const frame = new Frame(this.layout)
    this.add(frame)
    this.onFailed(frame, failure)
  }

  onGrown(frame: Frame): void {
    if (this.#pacer) this.#pacer.grew(frame.byteLength)
    else this.#run.call.ticket.grewTo(frame.byteLength)
  }

  onWritten(frame: Frame): void {
    this.onGrown(frame)
    this.#launcher.launchReady(frame)
  }

  onFailed(frame: Frame, failure: Failure): void {
    frame.failure ??= failure
    this.#hasFailure = true
  }

  /** An item has been taken by whoever comes after this stage. */
  onTaken(): void {
    this.#pacer?.left()
  }

  /** Whether an item's result would only wait for that of another. */
  isBehind(frame: Frame): boolean {
    return frame !== this.#exit.next || (!this.next && this.#run.hasUnread)
  }

  /** A stateful step sees one sequence run through the items, so only the first starts it and only the last ends it. */
  sequenceOf(frame: Frame): Sequence | undefined {
    const { sequence } = this.#run.call.options
    if (!sequence || !this.#previous) return sequence
    const isLast = frame === this.#newest && this.#isClosed
    return { id: sequence.id, start: sequence.start && frame.number === 0, end: sequence.end && isLast }
  }

  /** Moves all that can move, in the later stages first, since that makes room. */
  advance(): void {
    const run = this.#run
    if (this.#isFeeding) this.#bequeath(this.next!)
    if (!this.#isFed) this.#heritage?.endIfShared()
    this.next?.advance()
    this.#awaitsTurn = this.#awaitsProducer = this.#awaitsNextItem = false
    for (let frame; (frame = this.#unstarted) && !run.isOver && (this.#pacer?.hasRoom(0) ?? true);) {
      this.#unstarted = frame.next
      frame.isStarted = true
      this.#pacer?.started()
      this.#launcher.launchReady(frame)
    }
    for (const gate of this.#gates) {
      for (let frame; (frame = gate.next) && this.#mayPass(gate);) {
        gate.next = frame.next
        this.#launcher.launch(frame, gate.step)
      }
      this.#passTurn(gate)
    }
    if (this.next) this.#feed(this.next)
    else this.#emit()
    if (this.#pacer && this.#hasRoom) this.#pacer.giveCredit()
  }

  /** Those that have not ended, in the later stages too. */
  calls(): StepCall[] {
    return [...this.#launcher.calls(), ...(this.next?.calls() ?? [])]
  }

  /** For when the run is over. */
  clear(): void {
    for (let frame = this.#exit.next; frame; frame = frame.next) frame.clear()
    this.#launcher.dropAll()
    this.#pacer?.clear()
    this.#heritage?.end()
    this.next?.clear()
  }

  waitsFor(): Wait {
    const on = this.#ownWaits()
    // Items wait for what they inherit, and the step that makes it may wait to hear whether its item is the last.
    for (let stage = this.#previous, needsItem = false; stage; stage = stage.#previous) {
      if (needsItem || stage.#isFeeding) on.push(...stage.#ownWaits(needsItem ? undefined : stage.#exit.step))
      needsItem ||= stage.#isFeeding && stage.#awaitsNextItem
    }
    if (this.next) on.push(this.next)
    else if (this.#run.hasUnread) on.push(this.#run.credits!)
    return { need: 'all', on }
  }

  #ownWaits(butStep?: number): Dependent[] {
    const on = this.#launcher.oldest(butStep)
    if (this.#awaitsTurn && !this.#run.isOver) on.push(this.#run.booking!)
    return on
  }

  /** Whether no further frame will come. */
  get #isClosed(): boolean {
    const previous = this.#previous
    return !previous || (!this.#isFed && !previous.#exit.next && previous.#isClosed)
  }

  get #hasRoom(): boolean {
    const { call, isPaced, hasUnread } = this.#run
    const isBackedUp = this.#unstarted !== undefined || this.permitWaits > 0
    const standsAtGate = isPaced && (this.#awaitsTurn || this.#awaitsProducer)
    const outerIsFull = call.isPaced && hasUnread && !this.next
    if (this.#hasFailure || isBackedUp || standsAtGate || outerIsFull) return false
    return this.#pacer!.hasRoom(this.#awaitsNextItem ? 1 : 0)
  }

  #mayPass(gate: Gate): boolean {
    if (this.#run.isOver || !gate.isReached) return false
    const hold = gate.holdIn(this.#run, this.#isClosed)
    this.#awaitsTurn ||= hold === 'turn'
    this.#awaitsNextItem ||= hold === 'next item'
    return !hold
  }

  #passTurn(gate: Gate): void {
    if (this.permitWaits === 0 && this.#isClosed) gate.passTurn(this.#run)
  }

  #feed(next: Stage): void {
    const { step, next: frame } = this.#exit
    if (this.#isFeeding) return void (this.#awaitsProducer = frame!.next !== undefined)
    if (frame?.failure) {
      if (next.#isFed || next.#hasFailure) return
      next.receiveFailure(frame.failure)
      this.#run.advance()
    } else if (frame && this.#mayPass(this.#exit)) {
      if (this.#launcher.isCalling(step) || !next.#hasRoom) return void (this.#awaitsProducer = true)
      next.#isFed = this.#isFeeding = true
      next.#heritage?.begin(frame)
      this.#launcher.launch(frame, step)
      this.#run.advance()
    }
    this.#passTurn(this.#exit)
  }

  /** Passes on what the frame at the exit has got since its producer started. A failure takes its first item's place. */
  #bequeath(next: Stage): void {
    const frame = this.#exit.next!
    if (frame.failure) {
      if (!this.#previous) return this.#run.fail(frame.failure)
      for (const item of next.#heritage!.waiting(next.#exit.next)) next.onFailed(item, frame.failure)
      if (!next.#hasFailure) next.receiveFailure(frame.failure)
      return
    }
    for (const item of next.#heritage?.catchUp(next.#exit.next) ?? [])
      if (item.isStarted) next.#launcher.launchReady(item)
    if (!frame.hasAllOutputs || this.#run.isOver) return
    this.#isFeeding = false
    this.#leave(frame)
    this.onTaken()
  }

  #emit(): void {
    const run = this.#run
    for (let frame; (frame = this.#exit.next) && !run.isOver;) {
      if (frame.failure) return run.fail(frame.failure)
      if (!frame.isStarted || !frame.hasAllOutputs || !run.mayRespond) return
      this.#leave(frame)
      const { awaited, outputs } = run.wiring
      if (awaited.length > 0) releaseAll(frame.read(awaited))
      if (outputs.length > 0 || !this.#previous) {
        run.respond(frame, !this.#exit.next && this.#isClosed)
      } else {
        // This stream runs only for a stateful step, so its items give no responses.
        this.onTaken()
        run.advance()
      }
    }
    if (!run.isOver && this.#isClosed) run.respond(undefined, true)
  }

  #leave(frame: Frame): void {
    this.#pacer?.measured(frame.byteLength)
    this.#exit.next = frame.next
    // A dead frame in the old generation would keep all later ones alive.
    frame.next = undefined
  }
}
