// The events of a streamed chat completion, as what the page shows of them.
import { readEventData } from '../response/events.ts'

export interface Usage {
  readonly prompt_tokens?: number
  readonly completion_tokens?: number
}

export interface Completion {
  readonly text: string
  readonly finishReason?: string
  readonly usage?: Usage
}

interface Chunk {
  choices?: { delta?: { content?: string | null }; finish_reason?: string | null }[]
  usage?: Usage | null
  error?: { message: string }
}

/** Yields all that has come so far, each time that more comes. An error in the stream is thrown after that. */
export async function* readCompletion(response: Response): AsyncGenerator<Completion> {
  let { text, finishReason, usage }: Completion = { text: '' }
  for await (const events of readEventData(response)) {
    const chunks = events.filter((data) => data !== '[DONE]').map((data) => JSON.parse(data) as Chunk)
    for (const chunk of chunks) {
      text += chunk.choices?.[0]?.delta?.content ?? ''
      finishReason = chunk.choices?.[0]?.finish_reason ?? finishReason
      usage = chunk.usage ?? usage
    }
    yield { text, finishReason, usage }
    const error = chunks.find(({ error }) => error)?.error
    if (error) throw new Error(error.message)
    if (events.includes('[DONE]')) return
  }
  throw new Error('The stream was cut before the answer ended.')
}
