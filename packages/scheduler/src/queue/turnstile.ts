import { List } from '../list.ts'

/** Lets actions happen only in the order in which their turns were taken. */
export class Turnstile {
  readonly #turns = new List<{ action: (() => void) | undefined }>()

  /** Gives a function that runs its action once those of all earlier turns have run. It must be called once. */
  takeTurn(): (action: () => void) => void {
    const turn = this.#turns.push({ action: undefined }).value
    return (action) => {
      turn.action = action
      for (let first = this.#turns.first; first?.value.action; first = this.#turns.first) {
        this.#turns.remove(first)
        first.value.action()
      }
    }
  }
}
