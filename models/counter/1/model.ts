import type { ModelRequest, ModelStream } from 'consort'

/** The server pauses this at its `yield` while the reader has no room, and ends it there if the reader leaves. */
export function* execute({ inputs }: ModelRequest<{ count: 'INT32' }>): ModelStream {
  for (let number = 1; number <= inputs.count.data[0]!; number++) {
    yield { number: { shape: [1], data: [number] } }
  }
}
