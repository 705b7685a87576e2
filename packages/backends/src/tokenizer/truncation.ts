// Which tokens of a row are kept, by the rules of Hugging Face's library. Its own truncation also builds every pairing of
// the pieces that it cuts off, which took gigabytes for two texts of 30 KB.
import type { EncodeSettings } from './settings.ts'

export interface Truncation {
  readonly maxLength: number
  readonly strategy: NonNullable<EncodeSettings['truncation']>
  readonly side: 'left' | 'right'
}

/** For each token, 0 or 1 for the text that it came from, and nothing for a special token that was added. */
type Origins = readonly (number | null | undefined)[]

/** For a row that is too long, whether each token stays. Undefined if the strategy cannot make it fit. */
export function keptTokens(origins: Origins, { maxLength, strategy, side }: Truncation): boolean[] | undefined {
  const lengths = [0, 1].map((text) => origins.filter((origin) => origin === text).length) as [number, number]
  const cuts = cutsOf(lengths, origins.length - maxLength, strategy)
  if (!cuts) return undefined
  const seen = [0, 0]
  return origins.map((text) => {
    if (typeof text !== 'number') return true
    const place = seen[text]!++
    return side === 'left' ? place >= cuts[text]! : place < lengths[text]! - cuts[text]!
  })
}

/** How many tokens each text loses. */
function cutsOf([first, second]: [number, number], excess: number, strategy: Truncation['strategy']) {
  switch (strategy) {
    case 'refuse':
      return undefined
    case 'only_first':
      return first > excess ? [excess, 0] : undefined
    case 'only_second':
      return second > excess ? [0, excess] : undefined
    case 'longest_first': {
      // The shorter text, or the first of two equal ones, keeps up to half of the room, rounded down.
      const cut = Math.max(0, Math.min(first, second) - Math.floor((first + second - excess) / 2))
      return first <= second ? [cut, excess - cut] : [excess - cut, cut]
    }
  }
}
