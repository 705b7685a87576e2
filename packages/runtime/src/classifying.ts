import type { RequestedOutput, ResponseOutput } from '@consort/protocol'
import type { Codecs } from './codec/codecs.ts'
import type { Target } from './exchange.ts'
import type { InferListener } from './service.ts'
import { ResponseTransform } from './transform.ts'

/** Has `listener` hear the best classes in place of each output that was asked for so. */
export function classifying(
  listener: InferListener,
  asked: readonly RequestedOutput[],
  { servable: { config }, labels }: Target,
  codecs: Codecs,
): ResponseTransform<readonly ResponseOutput[]> {
  const classify = async (output: ResponseOutput): Promise<ResponseOutput> => {
    const count = asked.find(({ name }) => name === output.name)!.classification
    if (count === 0) return output
    const index = config.outputs.findIndex(({ name }) => name === output.name)
    const isBatched = config.outputs[index]!.inner?.batches ?? config.maxBatchSize > 0
    return { ...output, ...(await codecs.classify(output, isBatched, count, labels[index])) }
  }
  return new ResponseTransform(
    {
      timesItsReader: listener.timesItsReader,
      onFailure: (failure, wasTurnedAway) => listener.onFailure(failure, wasTurnedAway),
      onResponse: (response, final, outputs) => listener.onResponse({ ...response, outputs }, final),
    },
    ({ outputs }) => Promise.all(outputs.map(classify)),
  )
}
