import type { Duration, ResponseStatistics } from '@consort/protocol'

/** A stream may be endless, so the last place also counts all the responses after it. */
const MOST_PLACES = 128

export type ResponseOutcome = 'success' | 'fail' | 'empty_response' | 'cancel'

export class Tally {
  count = 0
  us = 0

  add(us: number): void {
    this.count++
    this.us += us
  }
}

export function duration(count: number, us: number): Duration {
  return { count, ns: Math.round(us * 1000) }
}

/** A decoupled model's responses by their place in their stream. Each is timed from the one before, or from the start. */
export class ResponseTallies {
  readonly #places: Record<ResponseOutcome, Tally>[] = []

  add(place: number, outcome: ResponseOutcome, us: number): void {
    const tallies = (this.#places[Math.min(place, MOST_PLACES - 1)] ??= {
      success: new Tally(),
      fail: new Tally(),
      empty_response: new Tally(),
      cancel: new Tally(),
    })
    tallies[outcome].add(us)
  }

  report(): Record<string, ResponseStatistics> {
    const total = (...tallies: Tally[]): Duration =>
      duration(
        tallies.reduce((sum, { count }) => sum + count, 0),
        tallies.reduce((sum, { us }) => sum + us, 0),
      )
    const report: Record<string, ResponseStatistics> = {}
    this.#places.forEach(({ success, fail, empty_response, cancel }, place) => {
      report[place] = {
        compute_infer: total(success, fail, empty_response),
        // A send stores its outputs on the model's own thread, so that time cannot be told from the model's.
        compute_output: duration(success.count + fail.count, 0),
        success: total(success),
        fail: total(fail),
        empty_response: total(empty_response),
        cancel: total(cancel),
      }
    })
    return report
  }
}
