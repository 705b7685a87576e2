import type { ModelContext, ModelOutputs, ModelRequest } from 'consort'

export function execute({ inputs }: ModelRequest<{ confidence: 'FP32' }>, { parameters }: ModelContext): ModelOutputs {
  const { shape, data } = inputs.confidence
  return { unsure: { shape, data: Array.from(data, (confidence) => confidence <= Number(parameters.threshold)) } }
}
