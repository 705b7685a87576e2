// Each reader of a tensor against its writer, and the writers of one tensor against each other.
import { configType } from '../datatype.ts'
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import type { Path } from '../text/places.ts'
import type { Ends } from './ends.ts'
import { isSliced, type Graph, type Link, type Step } from './graph.ts'
import { commonDims, describeShape, shapesAgree, sliceCount, type End } from './shapes.ts'

export function checkEdges(message: ConfigMessage, graph: Graph, ends: Ends, report: Report): void {
  const compare = (tensor: string, reader: End | undefined, path: Path) => {
    const writer = ends.sources.get(tensor)
    if (writer && reader) checkPair(tensor, writer, reader, shapesAgree(writer, reader), path, report)
  }
  const optional = message.input.filter((input) => input.optional).map(({ name }) => name)
  for (const step of graph.steps) {
    for (const link of step.inputs) compare(link.tensor, ends.fittedReader(link), link.path)
    for (const link of step.flags) checkFlag(link, ends.sources.get(link.tensor), report)
    for (const link of [...step.flags, ...step.fallbacks].filter(({ tensor }) => optional.includes(tensor))) {
      const text = `the '${link.role}' of ${step.label} needs tensor '${link.tensor}', so that input cannot be optional`
      report.error(link.path, text, link)
    }
    checkSliceCounts(step, ends, report)
  }
  for (const node of graph.flow()) if (typeof node === 'string') checkMerge(node, ends, report)
  message.output.forEach((output, index) => {
    const path = graph.writers.get(output.name)?.[0]!.path ?? ['output', index]
    compare(output.name, ends.ofOwn(output, 'the ensemble output'), path)
  })
}

function checkPair(tensor: string, a: End, b: End, shapesFit: boolean, path: Path, report: Report): void {
  const fail = (what: string, show: (end: End) => string) => {
    const sides = `${a.label} is ${show(a)}, but ${b.label} is ${show(b)}`
    const fix = `give both ends the same ${what}, or put a step between them that converts it`
    report.error(path, `tensor '${tensor}' has an inconsistent ${what}: ${sides}`, { tensor, fix })
  }
  if (a.datatype !== b.datatype) fail('data type', (end) => configType(end.datatype))
  if (!shapesFit) fail('shape', describeShape)
}

function checkFlag(link: Link, source: End | undefined, report: Report): void {
  if (!source) return
  const fail = (wanted: string, actual: string) => {
    const text = `the '${link.role}' of ${link.step.label} needs tensor '${link.tensor}' to ${wanted}, but ${source.label} is ${actual}`
    report.error(link.path, text, link)
  }
  if (source.datatype !== 'BOOL') fail('be TYPE_BOOL', configType(source.datatype))
  if (source.dims.some((size) => size > 1)) fail('have one value for each row', describeShape(source))
}

function checkSliceCounts(step: Step, ends: Ends, report: Report): void {
  const [first, ...rest] = step.inputs.filter(isSliced).flatMap((link) => {
    const source = ends.sources.get(link.tensor)
    const reader = ends.fittedReader(link)
    const count = source && reader && shapesAgree(source, reader) ? sliceCount(source, reader) : -1
    return count === -1 ? [] : { tensor: link.tensor, count }
  })
  const other = rest.find(({ count }) => count !== first!.count)
  if (!other) return
  const text = `the 'for_each' of ${step.label} needs tensors of equal length, but '${first!.tensor}' has ${first!.count} slices and '${other.tensor}' has ${other.count}`
  report.error([...step.path, 'for_each'], text, other)
}

function checkMerge(tensor: string, ends: Ends, report: Report): void {
  const parts = ends.partsOf(tensor).flatMap(({ link, end }) => (end ? { path: link.path, end } : []))
  if (parts.length < 2) return
  const all = parts.map(({ end }) => end)
  const batched = ends.mergeBatches(all)
  const { misfits } = commonDims(all, batched)
  for (const { path, end } of parts.slice(1)) {
    const rival = all.find((other) => commonDims([other, end], batched).misfits.length > 0)
    const fits = !misfits.includes(end)
    checkPair(tensor, (!fits && rival) || all[0]!, end, fits, path, report)
  }
}
