// The bytes in a codec task's arguments and results. Those in the arena cross as a range, since Node 20 would cut a view's
// offset to 32 bits. A buffer that has its memory to itself is moved, and any other is copied.
import { MessageChannel } from 'node:worker_threads'

/** Adds to `moved` what `postMessage` is to transfer. */
export function pack(value: unknown, moved: ArrayBuffer[]): unknown {
  return mapViews(value, (view) => {
    if (view.buffer instanceof SharedArrayBuffer) return Float64Array.of(view.byteOffset, view.byteLength)
    if (ownsItsMemory(view)) moved.push(view.buffer)
    return view
  })
}

export function countBytes(value: unknown): number {
  let byteLength = 0
  mapViews(value, (view) => (byteLength += view.byteLength))
  return byteLength
}

export function unpack<T>(value: unknown, arena: SharedArrayBuffer): T {
  return mapViews(value, (view) =>
    view instanceof Float64Array
      ? Buffer.from(arena, view[0], view[1])
      : Buffer.from(view.buffer, view.byteOffset, view.byteLength),
  ) as T
}

const { port1: CLOSED_PORT } = new MessageChannel()
CLOSED_PORT.close()

/**
 * Frees the chunks of a body that has been copied. Left to the collector, large bodies cause a full collection every few
 * dozen requests, and each arrives in memory that is no longer in the CPU's cache. What a closed port is sent is dropped.
 */
export function freeChunks(chunks: readonly Uint8Array[]): void {
  const owned = new Set(chunks.filter(ownsItsMemory).map(({ buffer }) => buffer as ArrayBuffer))
  CLOSED_PORT.postMessage(undefined, [...owned])
}

function ownsItsMemory({ buffer, byteLength }: ArrayBufferView): boolean {
  return byteLength > 0 && byteLength === buffer.byteLength
}

function mapViews(value: unknown, map: (view: ArrayBufferView) => unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Set) return value
  if (ArrayBuffer.isView(value)) return map(value)
  if (Array.isArray(value)) return value.map((member) => mapViews(member, map))
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapViews(member, map)]))
}
