import { didYouMean, type Signature } from '@consort/config'

const MOST_NAMES_LISTED = 50
const MAX_COMPARED_CHARACTERS = 4096

/** Ends the refusal of an output that an ensemble lacks even among its inner tensors, after the words "which has". */
export function describeTensors({ outputs }: Signature, unknown: string): string {
  const names = outputs.map(({ name }) => name)
  const quote = (names: readonly string[]): string => names.map((name) => `'${name}'`).join(', ')
  const unnumbered = (name: string): string => name.replace(/#\d+\//g, '/')
  const wanted = unnumbered(unknown.slice(0, MAX_COMPARED_CHARACTERS))
  const ofSteps = names.filter((name) => unnumbered(name) === wanted)
  if (ofSteps.length > 1) return `it from several steps: name one of ${quote(ofSteps.slice(0, MOST_NAMES_LISTED))}`
  const more = names.length > MOST_NAMES_LISTED ? ` and ${names.length - MOST_NAMES_LISTED} more` : ''
  return quote(names.slice(0, MOST_NAMES_LISTED)) + more + didYouMean(unknown, names)
}
