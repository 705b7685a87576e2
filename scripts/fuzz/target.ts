import assert from 'node:assert'
import { getHeapStatistics } from 'node:v8'
import { ConsortError } from '../../packages/tensor/dist/index.js'

export interface Target {
  /** Valid inputs, from which all others are bred. */
  readonly seeds: readonly Buffer[]
  /** Which structure mutations keep to. */
  readonly form: 'text' | 'protobuf' | 'bytes'
  /** Tokens that mean something to the parser, and that no seed may have. */
  readonly words?: readonly string[]
  /** Throws if an invariant is broken. Gives whether the input was accepted. */
  run(input: Buffer): boolean | Promise<boolean>
}

export const LONGEST_INPUT_BYTES = 16 * 1024
/** Above all the garbage that V8 lets pile up between two minor collections. */
const MOST_GROWTH_BYTES = 64 * 2 ** 20
/** A target reads its input several times, and the parser of configs takes dozens of bytes for each of a string. */
const GROWTH_PER_BYTE = 256

/** `assert` with no message parses its caller's source to make one, which can take minutes. */
export function check(holds: unknown, message = 'an invariant is broken'): asserts holds {
  assert(holds, message)
}

/** Runs a target, and holds it to a bound on memory as well. */
export function execute(target: Target, input: Buffer): boolean | Promise<boolean> {
  const before = usedBytes()
  const checkGrowth = (isAccepted: boolean): boolean => {
    const growth = usedBytes() - before
    assert(
      growth < MOST_GROWTH_BYTES + GROWTH_PER_BYTE * input.length,
      `${input.length} bytes of input took ${growth} bytes of memory`,
    )
    return isAccepted
  }
  const outcome = target.run(input)
  return outcome instanceof Promise ? outcome.then(checkGrowth) : checkGrowth(outcome)
}

function usedBytes(): number {
  const { used_heap_size: heap, external_memory: external } = getHeapStatistics()
  return heap + external
}

export class Refusal {
  readonly message: string

  constructor(message: string) {
    this.message = message
  }
}

/** An error that blames the input becomes a value. Any other is a find. */
export function attempt<Value>(parse: () => Value): Value | Refusal {
  try {
    return parse()
  } catch (error) {
    if (error instanceof ConsortError && error.code === 'INVALID_ARG') return new Refusal(error.message)
    throw error
  }
}

/** Text and bytes, end to end. */
export function bytes(...parts: (string | Uint8Array)[]): Buffer {
  return Buffer.concat(parts.map((part) => Buffer.from(part)))
}
