/** Something that actors can wait for. */
export class Signal {
  #waiters = []

  wait(resume) {
    this.#waiters.push(resume)
  }

  fire() {
    for (const resume of this.#waiters.splice(0)) resume()
  }

  *until(condition) {
    while (!condition()) yield this
  }
}

/** Clients and models are generators. Each `yield` lets any other go first, which is where completion orders come from. */
export class Actors {
  #chance
  #runnable = []

  constructor(chance) {
    this.#chance = chance
  }

  spawn(generator) {
    const actor = { generator, isDead: false }
    this.#runnable.push(actor)
    return actor
  }

  *dawdle(most) {
    for (let left = this.#chance.below(most + 1); left > 0; left--) yield
  }

  /** False if all are waiting. */
  step() {
    const runnable = this.#runnable
    if (runnable.length === 0) return false
    const at = this.#chance.below(runnable.length)
    const actor = runnable[at]
    runnable[at] = runnable.at(-1)
    runnable.pop()
    if (actor.isDead) return true
    const { done, value } = actor.generator.next()
    if (value instanceof Signal) value.wait(() => actor.isDead || runnable.push(actor))
    else if (done) actor.isDone = true
    else runnable.push(actor)
    return true
  }
}
