import { smolLm } from '../../scripts/examples/smollm.ts'
import type { Server } from '../servers.ts'
import { chat, embed, rerank, type Endpoint } from './clients.ts'
import { startInfinity, startLlamaServer } from './peers.ts'
import type { TextSource } from './texts.ts'

export interface Answer {
  /** How many of the workload's `unit` it has. */
  readonly count: number
  /** What every server must agree on. Two engines' quantised language models do not agree, so a chat has none. */
  readonly values: readonly number[]
  readonly firstTokenMs?: number
}

export interface HubWorkload {
  readonly name: string
  readonly unit: string
  readonly clients: number
  /** As a multiple of the peer's rate. */
  readonly target: number
  /** What `consort add` and the peer are given. */
  source(): string | Promise<string>
  startPeer(source: string): Promise<Server>
  send(endpoint: Endpoint, text: TextSource): Promise<Answer>
}

const CHATS = 8

const query = (text: TextSource) => text(4, 32)
const passages = (text: TextSource, count: number) => Array.from({ length: count }, () => text(10, 200))

function embedding(name: string, clients: number, textsOf: (text: TextSource) => string[]): HubWorkload {
  return {
    name,
    unit: 'texts',
    clients,
    target: 2,
    source: () => 'sentence-transformers/all-MiniLM-L6-v2',
    startPeer: startInfinity,
    async send(endpoint, text) {
      const vectors = await embed(endpoint, textsOf(text))
      return { count: vectors.length, values: vectors.flatMap((vector) => [...vector]) }
    },
  }
}

export const HUB_WORKLOADS: readonly HubWorkload[] = [
  embedding('queries', 32, (text) => [query(text)]),
  embedding('passages', 4, (text) => passages(text, 32)),
  {
    name: 'rerank',
    unit: 'pairs',
    clients: 4,
    target: 2,
    source: () => 'cross-encoder/ms-marco-MiniLM-L6-v2',
    startPeer: startInfinity,
    async send(endpoint, text) {
      const scores = await rerank(endpoint, query(text), passages(text, 20))
      // These texts all score near 0, so their logarithms are compared.
      return { count: scores.length, values: scores.map(Math.log) }
    },
  },
  {
    name: 'chat',
    unit: 'tokens',
    clients: CHATS,
    target: 1,
    source: () => smolLm('Q8_0'),
    startPeer: (file) => startLlamaServer(file, CHATS),
    async send(endpoint, text) {
      const { tokens, firstTokenMs } = await chat(endpoint, `Write a long story with these words: ${query(text)}`, 64)
      return { count: tokens, values: [], firstTokenMs }
    },
  },
]
