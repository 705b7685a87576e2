// Each step against its model.
import type { Signature } from '../model.ts'
import { quoteAll, type Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import { describeRows, type Conditions } from './conditions.ts'
import type { Step } from './graph.ts'
import { swapHint } from './hints.ts'

/** A stream cannot be joined from pieces, and a sequence must see each of its requests, once and whole. */
export function checkUndivided(
  step: Step,
  model: Signature,
  maxBatchSize: number,
  rows: Conditions | undefined,
  report: Report,
): void {
  if (!model.decoupled && !model.stateful) return
  const kind = model.decoupled ? 'is decoupled' : 'is stateful'
  const advise = (verb: string) =>
    model.decoupled
      ? `; ${verb} in the steps that read its stream, or give the model the tensor and let its own code do so`
      : `; give the model the tensor, and let its own code ${verb}`
  if (step.sliced.length > 0) {
    const text = `${step.label} ${kind}, so it cannot have 'for_each'${advise('loop')}`
    report.error([...step.path, 'for_each'], text)
  } else if (model.maxBatchSize > 0 && model.maxBatchSize < maxBatchSize) {
    const text = `the ensemble allows batches of ${maxBatchSize}, but has ${step.label}, which only allows maximum batch size ${model.maxBatchSize}, and cannot be split since it ${kind}`
    report.error([...step.path, 'model_name'], text)
  }
  if (rows && rows.size > 0) {
    const [flag] = step.flags
    const cause = flag ? `its '${flag.role}' leaves it` : 'its inputs have'
    const advice = flag ? advise('choose rows') : "; fill the other rows first, with 'otherwise' or an opposite step"
    const text = `${step.label} ${kind}, so it must run on all rows, but ${cause} only ${describeRows(rows)}${advice}`
    report.error(flag?.path ?? [...step.path, 'input_map'], text)
  }
}

export function checkPorts(step: Step, model: Signature, report: Report): void {
  const checkSide = (side: 'input' | 'output') => {
    const names = model[`${side}s`].map(({ name }) => name)
    const unknown = step[`${side}s`].filter(({ port }) => !names.includes(port))
    for (const link of unknown) {
      const { port, tensor, path } = link
      const hint = didYouMean(port, names) || (names.includes(tensor) ? swapHint(link) : '')
      const text = `${step.label} maps tensor '${tensor}' to non-existing ${side} '${port}'; the model has ${quoteAll(names)}`
      report.error(path, text + hint, { tensor, fix: `make the key one of the model's ${side}s` })
    }
    return unknown.length
  }
  checkSide('output')
  const unknownCount = checkSide('input')
  const unmapped = model.inputs.filter(
    ({ name, optional }) => !optional && !step.inputs.some(({ port }) => port === name),
  )
  // A misspelt key leaves an input unmapped, and has been reported.
  if (unmapped.length <= unknownCount) return
  for (const { name } of unmapped) {
    const text = `required input '${name}' of ${step.label} is not mapped to any ensemble tensors`
    report.error([...step.path, 'input_map'], text, {
      tensor: name,
      fix: `add input_map { key: "${name}" value: "..." } to the step`,
    })
  }
}
