// A batch is put together and taken apart by one set of rules, in `join.ts` and `split.ts`. An assembler does their copies.
import type { DataType, EncodedTensor, Shape } from '@consort/tensor'

export interface Shaped {
  readonly datatype: DataType
  readonly shape: Shape
}

/** In the order of the config, and in the form that the model sees: after `reshape`. */
export type Tensors<T> = readonly (T | undefined)[]

export interface Member<T> {
  readonly inputs: Tensors<T>
  readonly outputs: readonly number[]
}

/** `Part` is some of a tensor's bytes. What it makes lasts as long as the batch. */
export interface Assembler<T extends Shaped, Part> {
  whole(tensor: T): Part
  /** Gives a way to take `length` of its elements, from `start` on. */
  cutterOf(tensor: T): (start: number, length: number) => Part
  /** A lone part is not copied. */
  concatenate(datatype: DataType, shape: Shape, parts: readonly Part[]): T
  store(tensor: EncodedTensor): T
  /** `count` of an element that is not a string, for padding `tensors`. Undefined leaves that to `store`. */
  repeat?(element: Uint8Array, count: number, tensors: readonly T[]): T | undefined
  /** For strings, which are always on the host. */
  bytesOf(tensor: T): Buffer
}
