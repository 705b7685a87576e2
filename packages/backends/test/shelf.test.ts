import { writeSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import t from 'tap'
import { Shelf } from '../src/python/shelf.ts'

const line = (job, offset) => `["result",${job},[1,1,1],[{"outputs":[["Y","FP32",[1],${offset},4]]}]]\n`
const record = (text) => crc32(text).toString(16).padStart(8, '0') + text

t.test('only a whole record of the very job is a result', async (t) => {
  const shelf = new Shelf()
  t.teardown(() => shelf.close())
  const found = (job) => shelf.resultOf(job)?.toString()
  writeSync(shelf.file, record(line(10, 64)) + record(line(11, 128)), 0)
  t.same([1, 10, 11, 12].map(found), [undefined, line(10, 64), line(11, 128), undefined])

  writeSync(shelf.file, record(line(12, 256)).slice(0, 30), 0)
  t.equal(found(12), undefined, 'half of it lies over an older one, and would parse')
})
