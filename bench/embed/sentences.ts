export const WORDS =
  `the a our this every old small quiet early broken northern wooden harbour kitchen engineer letter garden
  train river market winter neighbour lighthouse recipe orchestra carries opens follows repairs watches forgets paints
  measures and but with under before across near slowly often again yesterday thermostat unhurried`.split(/\s+/)

const [FEWEST_WORDS, MOST_WORDS] = [4, 32]
const OF_EACH_LENGTH = 8

/** The same every time: equally many of each length, in a mixed order. */
export function sentences(): string[] {
  let state = 1
  const next = () => (state = (state * 48_271) % (2 ** 31 - 1))
  const lengths = MOST_WORDS - FEWEST_WORDS + 1
  const sentence = (words: number) => `${Array.from({ length: words }, () => WORDS[next() % WORDS.length]).join(' ')}.`
  return Array.from({ length: lengths * OF_EACH_LENGTH }, (_, at) => sentence(FEWEST_WORDS + (at % lengths)))
    .map((text) => ({ text, rank: next() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ text }) => text)
}
