import type { ModelOutputs, ModelRequest } from 'consort'

const PASSAGES = 3
const WORDS_OF_EACH = 60

const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes)

export function execute({
  inputs,
}: ModelRequest<{ question: 'BYTES'; passages: 'BYTES'; sources: 'BYTES' }>): ModelOutputs {
  const passages = inputs.passages.data
    .slice(0, PASSAGES)
    .map((text) => decode(text).split(' ', WORDS_OF_EACH).join(' '))
  const lead = `The answer to the question "${decode(inputs.question.data[0]!)}" is that`
  const prompt = [...passages, lead].join('\n\n')
  return {
    prompt: { shape: [1, 1], data: [prompt] },
    sources: { shape: [1, passages.length], data: inputs.sources.data.slice(0, PASSAGES) },
  }
}
