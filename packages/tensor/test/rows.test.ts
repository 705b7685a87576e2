import { Arena, arenaMemory, bytesOf, decodeStrings, encodeStrings, joinTensor, Rows, viewAs } from '@consort/tensor'
import t from 'tap'

const arena = new Arena(arenaMemory(2 ** 20))
const write = (bytes) => arena.write([bytes])

t.test('a view keeps the whole alive, and can be cut again', async (t) => {
  const block = write(bytesOf(Float64Array.of(0, 1, 2, 3, 4, 5)))
  const middle = new Rows({ datatype: 'FP64', shape: [6], block }, 6).view(1, 5, [2, 2])
  const last = new Rows(middle, 2).view(1, 2, [2])
  block.release()
  middle.block.release()
  t.same([last.block.offset - block.offset, ...viewAs('FP64', last.block.bytes())], [24, 3, 4])
  t.ok(arena.liveBytes > 0)
  last.block.release()
  t.equal(arena.liveBytes, 0)
})

t.test('rows of BYTES differ in length', async (t) => {
  const block = write(encodeStrings(['a', '', 'ccc', 'dd', '', 'ffff']))
  const rows = new Rows({ datatype: 'BYTES', shape: [3, 2], block }, 3)
  const bytesIn = ({ block, start, byteLength }) => block.bytes().subarray(start, start + byteLength)
  const copies = { concatenate: (parts) => arena.write(parts.map(bytesIn)) }
  const tensors = [rows.view(1, 2, [2]), joinTensor('BYTES', [2, 2], [rows.extent(2, 3), rows.extent(0, 1)], copies)]
  t.same(
    tensors.map(({ block }) => decodeStrings(block.bytes()).join()),
    ['ccc,dd', ',ffff,a,'],
  )
  for (const tensor of [...tensors, rows.tensor]) tensor.block.release()
  t.equal(arena.liveBytes, 0)
})
