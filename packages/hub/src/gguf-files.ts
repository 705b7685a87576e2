// The names of GGUF files: their quantisation, and the parts of one that is split.
import { basename } from 'node:path'

const ENDING = /(?:-\d{5}-of-(\d{5}))?\.gguf$/i
const QUANTISATION = /(?:^|[-._])((?:UD-)?(?:[IT]?Q\d\w*|BF16|FP?16|FP?32|MXFP4\w*))$/i

export const ggufStem = (name: string): string => name.replace(ENDING, '')

/** All the parts of the model that `name` is one of, in order. */
export function ggufParts(name: string): string[] {
  const count = ENDING.exec(name)?.[1]
  if (!count) return [name]
  const numbers = Array.from({ length: Number(count) }, (_, index) => String(index + 1).padStart(5, '0'))
  return numbers.map((number) => `${ggufStem(name)}-${number}-of-${count}.gguf`)
}

/** The first part of each model among the names. A projector for images and an importance matrix are not models. */
export function ggufModels(names: readonly string[]): string[] {
  const models = names.filter((name) => ENDING.test(name) && !/mmproj|(^|[./])imatrix\w*\.gguf$/i.test(name))
  return [...new Set(models.map((name) => ggufParts(name)[0]!))]
}

/** `wanted` is a quantisation in any case, or a file's name. It may be left out if there is only one model. */
export function chooseGguf(models: readonly string[], wanted: string | undefined): string {
  const labelOf = (name: string) => QUANTISATION.exec(ggufStem(basename(name)))?.[1]!.toUpperCase() ?? name
  const matching = (text: string) => models.filter((name) => name === text || labelOf(name) === text.toUpperCase())
  const found = wanted === undefined ? models : matching(wanted)
  if (found.length === 1) return found[0]!

  const choices = models.map((name) => `:${matching(labelOf(name)).length === 1 ? labelOf(name) : name}`)
  const problem = found.length === 0 ? `it has no GGUF file for '${wanted}'` : 'it has several GGUF files'
  throw new Error(`${problem}. End its name with one of ${choices.join(', ')}`)
}
