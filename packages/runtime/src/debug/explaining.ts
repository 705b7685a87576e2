import { EXPLAIN } from '@consort/protocol'
import type { InferListener } from '../service.ts'
import type { ExplainedSpan } from './explained-span.ts'

/** Adds the explanation to the last thing that `listener` hears, and to each error, since most readers stop at one. */
export function explaining(listener: InferListener, span: ExplainedSpan): InferListener {
  const text = (): string => JSON.stringify(span.explanation())
  return {
    timesItsReader: listener.timesItsReader,
    pacesItsClient: listener.pacesItsClient,
    onFailure: (failure, wasTurnedAway) => listener.onFailure({ ...failure, explain: text() }, wasTurnedAway),
    onResponse(response, final) {
      if (response.error)
        return listener.onResponse({ ...response, error: { ...response.error, explain: text() } }, final)
      if (!final) return listener.onResponse(response, final)
      const parameters = { ...response.parameters, [EXPLAIN]: text() }
      listener.onResponse({ ...response, parameters, flagsOnly: false, explainsOnly: response.flagsOnly }, final)
    },
  }
}
