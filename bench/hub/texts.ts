import { WORDS } from '../embed/sentences.ts'

export type TextSource = (fewestWords: number, mostWords: number) => string

/** A seed always gives the same texts, and none twice. Lengths are spread evenly on a logarithmic scale. */
export function textSource(seed: number): TextSource {
  let state = seed
  const next = () => (state = (state * 48_271) % (2 ** 31 - 1)) / 2 ** 31
  const given = new Set<string>()
  return (fewestWords, mostWords) => {
    const length = Math.round(fewestWords * (mostWords / fewestWords) ** next())
    for (;;) {
      const text = Array.from({ length }, () => WORDS[Math.floor(next() * WORDS.length)]).join(' ')
      if (given.size < given.add(text).size) return text
    }
  }
}
