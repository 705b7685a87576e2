import { convertShape, copyBytes, countStrings, decodeStrings, decodeTensor, encodeTensor } from '@consort/tensor'
import t from 'tap'

const roundTrip = (tensor, expected?) => decodeTensor(encodeTensor("input 'x'", tensor, expected))

t.test('the data type comes from the tensor, the config or the array', async (t) => {
  t.equal(roundTrip({ shape: [1], data: new Uint8Array(1) }).datatype, 'UINT8')
  t.equal(roundTrip({ shape: [1], data: new Uint8Array(1) }, 'BOOL').datatype, 'BOOL')
  t.equal(roundTrip({ shape: [1], data: ['a'] }).datatype, 'BYTES')
  t.strictSame(roundTrip({ shape: [2], data: [1, 2n ** 63n - 1n] }, 'INT64').data, BigInt64Array.of(1n, 2n ** 63n - 1n))
  t.strictSame(roundTrip({ datatype: 'BOOL', shape: [2], data: [true, 0] }).data, Uint8Array.of(1, 0))
  t.strictSame(roundTrip({ shape: [], data: [NaN] }, 'FP32').data, Float32Array.of(NaN))
})

t.test('BYTES keeps every byte', async (t) => {
  const { data } = roundTrip({ shape: [3], data: ['né', '', Uint8Array.of(0, 255)] })
  t.same(
    data.map((element) => [...element]),
    [[110, 195, 169], [], [0, 255]],
  )
})

t.test('nothing is cast, wrapped or cut silently', async (t) => {
  const cases = [
    [{ shape: [1], data: [256] }, 'UINT8', /cannot hold element 0: 256/],
    [{ shape: [1], data: [1.5] }, 'INT32', /cannot hold element 0: 1.5/],
    [{ shape: [1], data: [-1] }, 'UINT64', /cannot hold/],
    [{ shape: [1], data: ['1'] }, 'FP32', /cannot hold/],
    [{ shape: [1], data: [2] }, 'BOOL', /cannot hold/],
    [{ shape: [1], data: new Float64Array(1) }, 'FP32', /takes a Float32Array, not a Float64Array/],
    [{ shape: [1], data: [1] }, 'FP16', /raw bits/],
    [{ shape: [1], data: [1] }, 'BYTES', /strings or byte arrays/],
    [{ shape: [2, 2], data: [1] }, 'FP32', /has 1 elements, but its shape \[2,2\] holds 4/],
    [{ shape: [-1], data: [] }, 'FP32', /must be \{ shape, data \}/],
    [null, 'FP32', /must be \{ shape, data \}/],
    [{ shape: [1], data: [1] }, undefined, /needs a datatype/],
  ]
  for (const [tensor, expected, message] of cases) {
    t.throws(() => roundTrip(tensor, expected), { code: 'INVALID_ARG', message })
  }
})

t.test('BYTES framing that is cut short is noticed', async (t) => {
  t.equal(countStrings(Buffer.of(1, 0, 0, 0, 7, 0, 0, 0, 0)), 2)
  for (const cut of [Buffer.of(1, 0), Buffer.of(2, 0, 0, 0, 7), Buffer.of(255, 255, 255, 255)]) {
    t.equal(countStrings(cut), undefined)
    t.throws(() => decodeStrings(cut), /element 0 runs past/)
  }
})

t.test('a misaligned copy into shared memory is exact', async (t) => {
  const source = Buffer.from(Array.from({ length: 3001 }, (_, index) => index % 251)).subarray(1)
  const target = Buffer.from(new SharedArrayBuffer(3010))
  copyBytes(target, 8, source)
  t.same(target, Buffer.concat([Buffer.alloc(8), source, Buffer.alloc(2)]))
})

t.test('reshape carries variable sizes over in order', async (t) => {
  t.same(convertShape([4, 5, 6, 7], [-1, 6, -1], [-1, 2, 3, -1], 1), [4, 5, 2, 3, 7])
  t.same(convertShape([4, 1], [1], [], 1), [4])
})
