// What `consort add` prints at its end.
import { findLlamaEngine } from '@consort/backends'
import type { Added, Task } from '@consort/hub'

const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)

const curl = (route: string, body: object): string =>
  `curl localhost:8000/v1/${route} -H 'Content-Type: application/json' -d ${quoted(JSON.stringify(body))}`

const CALLS: Record<Task, (model: string) => string> = {
  embedder: (model) => curl('embeddings', { model, input: 'What a day' }),
  reranker: (model) => curl('rerank', { model, query: 'Who barks?', documents: ['A cat', 'A dog'] }),
  'chat model': (model) => curl('chat/completions', { model, messages: [{ role: 'user', content: 'Hello' }] }),
  'text classifier': (model) => `consort infer ${model} -i 'text=What a day'`,
  'image classifier': (model) => `consort infer ${model} -i image=@photo.jpg`,
}

export function usageOf(name: string, repository: string, { task, folders }: Added): string {
  const steps = folders.slice(0, -1)
  const lacksEngine = task === 'chat model' && !findLlamaEngine()
  return [
    `Added the ${task} ${name} to ${repository}${steps.length > 0 ? `, with its steps ${steps.join(', ')}` : ''}.`,
    '',
    lacksEngine
      ? 'Install the engine, serve it, and then call it:\n  consort install-llama'
      : 'Serve it, and then call it:',
    `  consort serve --model-repository ${quoted(repository)}`,
    `  ${CALLS[task](name)}`,
  ].join('\n')
}
