// .npy files and FP16, against NumPy itself.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fromHalf, toHalf } from '@consort/tensor'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { repository } from '../../runtime/test/support.ts'
import { decodeNpy, encodeNpy } from '../dist/inputs/npy.js'

const folder = repository(t)
const numpy = (action) => String(execFileSync(PYTHON, ['packages/cli/test/npy.py', action, folder]))
const read = (name) => decodeNpy(name, readFileSync(join(folder, name)))
numpy('write')

t.test('every dtype, byte order, axis order and version comes back the same', async (t) => {
  const names = readdirSync(folder).filter((name) => name.startsWith('good'))
  t.equal(names.length, 64)
  for (const name of names) writeFileSync(join(folder, `${name}.back`), encodeNpy(read(name)))
  t.equal(numpy('compare'), '')
  t.equal(read('good-i8-1F.npy').data[1], -4n)
})

t.test('what is no tensor is refused', async (t) => {
  t.throws(() => read('pickle.npy'), /pickle.npy holds pickled objects/)
  t.throws(() => read('complex.npy'), /dtype <c16/)
  t.throws(() => read('records.npy'), /holds records/)
  const file = readFileSync(join(folder, 'good-U-2C.npy'))
  for (let length = 0; length < file.length; length += 7) {
    t.throws(() => decodeNpy('cut', file.subarray(0, length)), { code: 'INVALID_ARG' })
  }
})

t.test('halves round as in NumPy, at and beside every tie', async (t) => {
  const halves = read('halves.npy').data
  const wrong = read('doubles.npy').data.filter((value, at) => {
    if (at < 2 ** 16 && !Object.is(fromHalf('FP16', at), value)) return true
    return !Number.isNaN(value) && toHalf('FP16', value) !== halves[at]
  })
  t.same([...wrong.slice(0, 5)], [])
  const bits = Uint32Array.from({ length: 2 ** 16 }, (_, at) => at << 16)
  const isWrong = (value, at) =>
    !Object.is(fromHalf('BF16', at), value) || (value === value && toHalf('BF16', value) !== at)
  t.equal(new Float32Array(bits.buffer).findIndex(isWrong), -1, 'BF16 is the top of FP32')
})
