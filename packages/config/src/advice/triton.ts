// What loads here and not on Triton, by docs/compatibility.md. triton-steps.ts has the rules for an ensemble's steps.
import { formatShape } from '@consort/tensor'
import { innerDims, SIDES } from '../checks/tensors.ts'
import type { ConfigMessage } from '../message.ts'
import { quoteAll, type Report } from '../report.ts'
import type { Path } from '../text/places.ts'
import type { Compiled } from './compiled.ts'

export interface Folder {
  /** The config, if there is one. */
  readonly text: string | undefined
  readonly hasVersionFolder: boolean
}

const STEP_FIELDS = ['for_each', 'when', 'unless', 'otherwise']
const BATCHER_FIELDS = ['pad', 'trim', 'max_padding']
const STRING_OR_COMMENT = /("(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*')|(?:#|(?<=\/\/))[^\r\n]*/g
const LENIENCIES = [
  [/\/\//, `a comment that starts with '//'`, `start it with '#'`],
  [/,[ \t\r\n]*\]/, 'a comma at the end of a list', 'remove the comma'],
  [/\P{ASCII}/u, 'a space that is not ASCII', 'type a plain space'],
] as const

export function adviseOnTriton(model: Compiled, { text = '', hasVersionFolder }: Folder, report: Report): void {
  const { source, backendField } = model.draft
  if (source.rules && !source.rules.isInTriton) {
    // Nothing else in its config matters until it is another model.
    const fix = 'write it as a Python model'
    return report.warning('triton-backend', backendField, `Triton has no backend '${source.backend}'`, { fix })
  }
  if (source.shortForm) {
    const fix = `write 'ensemble_scheduling', with the platform, the inputs, the outputs and each step's 'model_version'`
    report.warning('triton-short-form', ['ensemble_scheduling'], `Triton does not read the short form`, { fix })
  } else if (source.message.ensemble_scheduling) {
    const missing = SIDES.filter((side) => source.message[side].length === 0)
    const text = `Triton does not infer an ensemble's ${quoteAll(missing)}`
    if (missing.length > 0) report.warning('triton-short-form', ['ensemble_scheduling'], text, { fix: 'list them' })
  }
  if (!hasVersionFolder) {
    const fix = 'add a folder 1/, with a file such as .gitkeep so that Git keeps it'
    report.warning('triton-layout', ['platform'], 'Triton refuses an ensemble that has no version folder', { fix })
  }
  if (source.file.endsWith('ensemble_config.pbtxt')) {
    report.warning('triton-layout', [], 'Triton does not read a file of this name', { fix: 'name it config.pbtxt' })
  }
  adviseOnFields(source.message, report)
  adviseOnSyntax(text, report)
  adviseOnOutputs(model, report)
}

function adviseOnFields({ ensemble_scheduling: scheduling }: ConfigMessage, report: Report): void {
  const warn = (paths: Path[], fix: string) => {
    const used = paths.filter((path) => report.places.has(path) || report.places.has([...path, 0]))
    const names = [...new Set(used.map((path) => String(path.at(-1))))]
    if (used[0]) report.warning('triton-field', used[0], `Triton does not know ${quoteAll(names)}`, { fix })
  }
  const inSteps = (scheduling?.step ?? []).flatMap((_, index) =>
    STEP_FIELDS.map((field) => ['ensemble_scheduling', 'step', index, field]),
  )
  const inBatcher = BATCHER_FIELDS.map((field) => ['dynamic_batching', field])
  warn(inSteps, 'loop or choose in a Python model that calls the others')
  warn(inBatcher, 'pad to a fixed length in the client, or in the step before')
  warn([['openai']], 'remove it from the copy that Triton serves')
}

function adviseOnSyntax(text: string, report: Report): void {
  const bare = text.replace(STRING_OR_COMMENT, (found, quoted) => (quoted ? '_' : ' ').repeat(found.length))
  for (const [pattern, what, fix] of LENIENCIES) {
    const at = bare.search(pattern)
    if (at === -1) continue
    const lines = bare.slice(0, at).split(/\r\n?|\n/)
    const position = { line: lines.length, column: lines.at(-1)!.length + 1 }
    report.warning('triton-syntax', [], `Triton cannot parse ${what}`, { position, fix })
  }
}

function adviseOnOutputs({ draft, config, file }: Compiled, report: Report): void {
  if (config.ragged) return
  draft.source.message.output.forEach((output, index) => {
    const { name } = output
    const actual = file?.outputs.find((other) => other.name === name)?.shape?.slice(config.maxBatchSize > 0 ? 1 : 0)
    const declared = innerDims(output)
    if (actual?.length !== declared.length || declared.every((size, axis) => size === actual[axis])) return
    const text = `Triton needs output '${name}' declared as the model file has it, ${formatShape(actual)}, and not ${formatShape(declared)}`
    const path = ['output', index, output.reshape ? 'reshape' : 'dims']
    report.warning('triton-output-shape', path, text, { tensor: name, fix: `declare ${formatShape(actual)}` })
  })
}
