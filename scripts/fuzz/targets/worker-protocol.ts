// A model's process may write anything. The coordinator either ends it, or goes on with only what is well-formed.
import * as messages from '../../../packages/workers/dist/protocol/messages.js'
import { bytes, type Target } from '../target.ts'
import { Coordinator, OFFSETS, type WorkerKind } from './coordinator.ts'

const KINDS = ['REQUEST', 'REPLY', 'RUN', 'RESULT', 'ITEM', 'CALL', 'READ', 'ABORT'] as const
const lines = (...frames: string[]) => bytes(frames.join('\n'))

/** Mutations of text keep the lengths right, so each frame is a line: its kind, its words and its detail. */
function framesOf(input: Buffer): Buffer {
  return Buffer.concat(input.toString('latin1').split('\n').map(frameOf))
}

function frameOf(line: string): Buffer {
  const [, name, numbers = '', detail = ''] = /^(\w*)((?: +\d+)*) *(.*)/s.exec(line)!
  const kind = KINDS.find((kind) => kind === name)
  const words = BigUint64Array.from(numbers.match(/\d+/g) ?? [], BigInt)
  const header = Uint32Array.of(kind ? messages[kind] : 0, words.length, detail.length)
  return bytes(new Uint8Array(header.buffer), new Uint8Array(words.buffer), Buffer.from(detail, 'latin1'))
}

function workerTarget(kind: WorkerKind, ...moreSeeds: Buffer[]): Target {
  const [first, second, third] = OFFSETS[kind]
  const y = (offset: number) => `0 11 0 ${offset} 8 2 1 2`
  const error = '{"error":{"code":"INTERNAL","message":"no"}}'
  const options = '{"id":"a","parameters":{"a":true},"priority":1,"timeoutUs":5,"sequence":{"id":7,"start":true}}'
  const call = `{"model":"other","version":-1,"names":["x"],"outputs":["y"],"options":${options},"member":0,"streams":true}`
  const offsets = OFFSETS[kind].flatMap((at) => [-64, 1, 960, 1024, 16384].map((by) => `${at + by}`))
  return {
    form: 'text',
    words: [...KINDS, ...offsets, '13', '-4000', '"histogram"', '"unload"', '{"length":1e8}'],
    seeds: [
      lines('REPLY 1 {}', 'RESULT 4 0 0 0', `RESULT 1 0 1 1 2 3 2 1 1 ${y(first)} 1 0 [{"parameters":{}},${error}]`),
      lines(
        `ITEM 2 0 0 1 1 13 0 ${second} 5 2 1 1 {"parameters":{"a":"b"}}`,
        `ITEM 2 0 0 0 ${error}`,
        'RESULT 2 0 1 1 2 3 2 3 0 3 0',
        `ITEM 2 1 1 1 ${y(second + 64)}`,
        'ITEM 2 0 3 0',
      ),
      lines(`CALL 1 1 1 ${y(first)} ${call}`, 'READ 1', 'ABORT 1', `RESULT 3 1 2 1 2 3 1 2 3 1 1 1 ${y(third)}`),
      ...moreSeeds,
    ],
    run: (input) => new Coordinator(kind).receive(framesOf(input)),
  }
}

export const threadWorker = workerTarget('thread', lines('ITEM 2 0 0 1 1 13 0 32768 20000 2 1 1'))

export const pythonWorker = workerTarget(
  'python',
  lines(
    'REQUEST 1 ["lease",{"job":2,"byteLength":20000}]',
    'ITEM 2 0 0 1 1 13 0 16384 20000 2 1 1',
    'REQUEST 2 ["lease",{"job":1,"byteLength":212992}]',
    'REQUEST 3 ["lease",{"job":3,"byteLength":64}]',
  ),
  lines(
    'REQUEST 1 ["holdFamily",{"id":1,"name":"a","help":"b","kind":"histogram"}]',
    'REQUEST 2 ["holdSeries",{"id":2,"family":1,"labels":[["c","d"]],"buckets":[1,2]}]',
    'REQUEST 3 ["holdFamily",{"id":3,"name":"e","help":"","kind":"gauge"}]',
    'REQUEST 4 ["holdSeries",{"id":4,"family":3,"labels":[],"buckets":null}]',
    'REQUEST 0 ["updateSeries",{"updates":[[2,false,0.5,[1,0,0]],[4,true,NaN,null]],"released":[1]}]',
    'REQUEST 5 ["readSeries",{"id":4}]',
  ),
  lines(
    'REQUEST 0 ["file",{"upload":1,"path":"1/a","base64":"YQ=="}]',
    'REQUEST 1 ["control",{"request":{"action":"load","model":"other","config":"{}"},"upload":1,"isLoading":false}]',
    'REQUEST 2 ["control",{"request":{"action":"ready","model":"other","version":-1},"upload":2}]',
  ),
)

export const workerFrames: Target = {
  form: 'bytes',
  seeds: pythonWorker.seeds.map(framesOf),
  run: (input) => new Coordinator('python').receive(input),
}
