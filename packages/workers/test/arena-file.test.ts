import { fstatSync, readFileSync } from 'node:fs'
import { ArenaFile } from '@consort/workers'
import t from 'tap'
import { until } from '../../runtime/test/support.ts'

const MIB = 2 ** 20
const onLinux = { skip: process.platform !== 'linux' }

t.test('idle memory goes back to the system, and live blocks stay as they are', onLinux, async (t) => {
  const file = new ArenaFile(256 * MIB)
  t.teardown(() => file.close())
  const residentMib = () => Math.round((fstatSync(file.fd).blocks * 512) / MIB)
  const blocks = [1, 2, 3].map((mark) => file.arena.write([Buffer.alloc(20 * MIB, mark)]))
  t.equal(residentMib(), 60)
  for (const block of blocks.toSpliced(1, 1)) block.release()
  await until(() => residentMib() === 20)
  t.ok(blocks[1].bytes().equals(Buffer.alloc(20 * MIB, 2)))
})

t.test('a closed arena is unmapped once its last block is released', onLinux, async (t) => {
  const mappings = () => readFileSync('/proc/self/maps', 'utf8').split('memfd:consort').length
  const before = mappings()
  const file = new ArenaFile(MIB)
  const block = file.arena.write([Buffer.from('kept')])
  file.close()
  t.same([mappings() - before, String(block.bytes())], [1, 'kept'])
  block.release()
  t.equal(mappings(), before)
})
