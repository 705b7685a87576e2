import { invalidArgument, type EncodedTensor } from '@consort/tensor'
import type { Region } from 'sharp'
import { numbersOf } from '../builtin/step.ts'
import type { Size } from './image-reader.ts'
import type { ImageSettings } from './settings.ts'

export interface Box {
  /** How messages name it. */
  readonly label: string
  /** Left, top, right and bottom. */
  readonly edges: readonly [number, number, number, number]
}

export function readBoxes(boxes: EncodedTensor, row: number): Box[] {
  const [numbers, count] = [numbersOf(boxes), boxes.shape.at(-2)!]
  return Array.from({ length: count }, (_, index) => {
    const edge = (at: number): number => Number(numbers[(row * count + index) * 4 + at])
    return { label: `box ${index} of file ${row}`, edges: [edge(0), edge(1), edge(2), edge(3)] }
  })
}

/** The pixels of a box that lie in the image. Detectors overshoot and give boxes with no area, so neither is an error. */
export function toRegion({ label, edges }: Box, size: Size, units: ImageSettings['boxUnits']): Region {
  const refuse = (problem: string) => invalidArgument(`${label} is [${edges.join(', ')}], ${problem}`)
  if (!edges.every(Number.isFinite)) throw refuse('but its edges must be finite')

  const span = (from: number, to: number, length: number): [number, number] => {
    if (to < from) throw refuse('but must be [left, top, right, bottom] with left <= right and top <= bottom')
    const unit = units === 'fraction' ? length : 1
    if (to < 0 || from * unit > length) throw refuse(`which lies outside its image of ${size.width} by ${size.height}`)
    const start = Math.min(Math.max(Math.round(from * unit), 0), length - 1)
    return [start, Math.max(Math.min(Math.round(to * unit), length) - start, 1)]
  }
  const [left, width] = span(edges[0], edges[2], size.width)
  const [top, height] = span(edges[1], edges[3], size.height)
  return { left, top, width, height }
}
