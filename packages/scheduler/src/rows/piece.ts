import { discard, type Caller, type CallFailure, type Response, type Submitted } from '../call.ts'

export interface PieceOwner {
  canWait(): boolean
  onResponse(piece: Piece, response: Response): void
  onFailure(piece: Piece, failure: CallFailure): void
  onEnd(piece: Piece): void
}

/** One call that a fan makes, for the units from `from` up to `to`. */
export class Piece implements Caller {
  readonly from: number
  readonly to: number
  /** Until it has been answered or dropped. */
  isWanted = true
  submitted: Submitted | undefined
  readonly #owner: PieceOwner

  constructor(owner: PieceOwner, from: number, to: number) {
    this.#owner = owner
    this.from = from
    this.to = to
  }

  canWait(): boolean {
    return this.#owner.canWait()
  }

  drop(): void {
    this.isWanted = false
    this.submitted?.cancel()
  }

  respond(response: Response): void {
    if (!this.isWanted) return discard(response)
    this.isWanted = false
    this.#owner.onResponse(this, response)
  }

  fail(failure: CallFailure): void {
    if (!this.isWanted) return
    this.isWanted = false
    this.#owner.onFailure(this, failure)
  }

  end(): void {
    this.#owner.onEnd(this)
  }
}
