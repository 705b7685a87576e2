// What the tests of --debug-tensors share.
import { ordinary } from './javascript-stream-support.ts'

export const START = { id: 1, start: true }
export const END = { id: 1, end: true }

/** Gives the sum of its sequence's inputs so far. */
export const counter = ordinary(
  `let sum
  export const execute = (request) => y((sum = x(request) + (request.sequence.start ? 0 : sum)))`,
  { extra: 'sequence_batching { max_sequence_idle_microseconds: 60000000 }' },
)
