// A model's process may write anything. The coordinator either ends it, or goes on with only what is well-formed.
import assert from 'node:assert'
import { EventEmitter } from 'node:events'
import type { Readable } from 'node:stream'
import { onLines } from '../../../packages/backends/dist/python/lines.js'
import { readMessages } from '../../../packages/backends/dist/python/protocol.js'
import { chunksOf } from '../surroundings.ts'
import { bytes, LONGEST_INPUT_BYTES, type Target } from '../target.ts'
import { Coordinator, LEASES } from './python-coordinator.ts'

const [FIRST, SECOND] = LEASES
const y = (offset: number) => `["y","FP32",[1,2],${offset},8]`
const lines = (...messages: string[]) => bytes(...messages.map((message) => `${message}\n`))

export const pythonChannel: Target = {
  form: 'text',
  words: [
    '"BYTES"',
    '"code"',
    '"histogram"',
    '"unload"',
    ...LEASES.flatMap((at) => [-64, 1, 4032, 4096].map((by) => `${at + by}`)),
  ],
  seeds: [
    lines(
      `["result",1,[1,2,3],[{"outputs":[${y(FIRST)}],"parameters":{"a":1}},{"code":"INTERNAL","message":"no"}]]`,
      '["skipped",2]',
    ),
    lines(
      `["send",2,0,{"outputs":[["text","BYTES",[1,1],${SECOND},5]],"parameters":{"a":"b"}},false]`,
      '["result",2,[1,2,3],[null,null]]',
      `["send",2,1,{"outputs":[${y(SECOND + 64)}]},true]`,
      '["end",2,0,null]',
    ),
    lines(
      `["infer",1,1,"other",-1,{"inputs":[${y(FIRST)}],"outputs":["y"],"id":"a","parameters":{"a":true},"timeout":5,` +
        '"correlation_id":7,"flags":1,"member":0,"streams":true}]',
      '["read",1]',
      '["abort",1]',
      '["grow",2,1,5000]',
      '["echo"]',
    ),
    lines(
      '["metric",1,["family",1,{"name":"a","help":"b","kind":"histogram"}]]',
      '["metric",2,["series",2,1,{"labels":[["c","d"]],"buckets":[1,2]}]]',
      '["metric",3,["family",3,{"name":"e","help":"","kind":"gauge"}]]',
      '["metric",4,["series",4,3,{"labels":[],"buckets":null}]]',
      '["metrics",[[2,false,0.5,[1,0,0]],[4,true,NaN,null]],[1]]',
      '["metric",5,["value",4]]',
    ),
    lines(
      '["file",1,"1/a","YQ=="]',
      '["control",1,{"action":"load","model":"other","config":"{}"}]',
      '["control",2,{"action":"ready","model":"other","version":-1}]',
    ),
  ],
  run(input) {
    const coordinator = new Coordinator()
    const socket = new EventEmitter()
    const texts: string[] = []
    onLines(socket as Readable, 2 * LONGEST_INPUT_BYTES, (text) => texts.push(text))
    for (const chunk of chunksOf(input)) if (chunk.length > 0) socket.emit('data', chunk)
    socket.emit('end')
    assert.equal(texts.join('\n'), input.toString().replace(/\n$/, ''))

    let isAccepted = true
    try {
      for (const text of texts) readMessages(text, (message) => coordinator.receive(message))
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error
      isAccepted = false
    }
    coordinator.end()
    return isAccepted
  },
}
