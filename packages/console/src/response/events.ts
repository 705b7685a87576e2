// What the request form and the chat box share for reading a stream.
import { messageOf } from '../format.ts'

/** A stream is drawn no more often, however fast it is. */
export const DRAW_INTERVAL_MS = 60
const FLOOD_LINES = 200

/** Yields the data of the server-sent events that each chunk completes. */
export async function* readEventData(response: Response): AsyncGenerator<string[]> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    rest += chunk.value
    if (!chunk.value.includes('\n')) continue
    const lines = rest.split('\n')
    rest = lines.pop()!
    yield lines.filter((line) => line.startsWith('data:')).map((line) => line.slice('data:'.length).trim())
    // The next chunk of a flood is always there already, and reading it at once would leave no turn for a click.
    if (lines.length > FLOOD_LINES) await new Promise((resolve) => setTimeout(resolve))
  }
  if (rest.trim()) throw new Error('The stream was cut in the middle of an item.')
}

/** What to say of an error from a request or from reading its answer. A body that breaks off throws a TypeError. */
export function failureOf(error: unknown): string {
  return error instanceof TypeError ? 'The connection was lost before the answer ended.' : messageOf(error)
}
