// Each step against its model, and each reader of a tensor against its writer.
import { toTensorSpec } from '../convert.ts'
import { configType } from '../datatype.ts'
import type { ConfigMessage } from '../message.ts'
import type { Signature } from '../model.ts'
import { quoteAll, type Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import type { Path } from '../text/places.ts'
import { describeShape, outerEnd, readerEnd, shapesAgree, writerEnd, type End, type StepModels } from './ends.ts'
import type { Graph, Step } from './graph.ts'
import { swapHint } from './hints.ts'

export function checkStep(step: Step, model: Signature, maxBatchSize: number, report: Report): void {
  if (model.maxBatchSize > 0 && model.maxBatchSize < maxBatchSize) {
    const text = `the ensemble allows batches of ${maxBatchSize}, but has ${step.label}, which only allows maximum batch size ${model.maxBatchSize}`
    report.error([...step.path, 'model_name'], text)
  }
  const checkPorts = (side: 'input' | 'output') => {
    const names = model[`${side}s`].map(({ name }) => name)
    const unknown = step[`${side}s`].filter(({ port }) => !names.includes(port))
    for (const link of unknown) {
      const { port, tensor, path } = link
      const hint = didYouMean(port, names) || (names.includes(tensor) ? swapHint(link) : '')
      const text = `${step.label} maps tensor '${tensor}' to non-existing ${side} '${port}'; the model has ${quoteAll(names)}`
      report.error(path, text + hint, { tensor })
    }
    return unknown.length
  }
  checkPorts('output')
  const unknownCount = checkPorts('input')
  const unmapped = model.inputs.filter(
    ({ name, optional }) => !optional && !step.inputs.some(({ port }) => port === name),
  )
  // A misspelt key leaves an input unmapped, and has been reported.
  if (unmapped.length <= unknownCount) return
  for (const { name } of unmapped) {
    const text = `required input '${name}' of ${step.label} is not mapped to any ensemble tensors`
    report.error([...step.path, 'input_map'], text, { tensor: name })
  }
}

export function checkEdges(message: ConfigMessage, graph: Graph, models: StepModels, report: Report): void {
  const batched = message.max_batch_size > 0
  const sources = new Map<string, End | undefined>()
  const inputLabel = report.places.has(['input', 0])
    ? 'the ensemble input'
    : 'the input inferred from its other readers'
  for (const input of message.input) sources.set(input.name, outerEnd(inputLabel, toTensorSpec(input), batched))
  for (const [tensor, link] of graph.writers) sources.set(tensor, writerEnd(link, models))

  const compare = (tensor: string, reader: End | undefined, path: Path) => {
    const writer = sources.get(tensor)
    if (writer === undefined || reader === undefined) return
    const fail = (what: string, show: (end: End) => string) => {
      const sides = `${writer.label} is ${show(writer)}, but ${reader.label} is ${show(reader)}`
      report.error(path, `tensor '${tensor}' has an inconsistent ${what}: ${sides}`, { tensor })
    }
    if (writer.datatype !== reader.datatype) fail('data type', (end) => configType(end.datatype))
    if (!shapesAgree(writer, reader)) fail('shape', describeShape)
  }
  for (const step of graph.steps) {
    for (const link of step.inputs) compare(link.tensor, readerEnd(link, models), link.path)
  }
  message.output.forEach((output, index) => {
    const path = graph.writers.get(output.name)?.path ?? ['output', index]
    compare(output.name, outerEnd('the ensemble output', toTensorSpec(output), batched), path)
  })
}
