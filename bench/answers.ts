import type { Tensor, TensorLike } from 'consort/client'
import { differenceOf } from '../packages/cli/dist/bench/answers.js'

export type Tensors = Readonly<Record<string, Tensor>>
type Answer = Readonly<Record<string, TensorLike>>

/** Throws unless `actual` holds each expected tensor. */
export function checkAnswer(subject: string, actual: Answer, expected: Answer): void {
  const fault = differenceOf(actual, expected)
  if (fault) throw new Error(`${subject} gave a wrong answer: ${fault}`)
}
