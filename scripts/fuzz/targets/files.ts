import assert from 'node:assert'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { readOnnxHeader } from '../../../packages/backends/dist/onnx/header.js'
import { decodeNpy, encodeNpy } from '../../../packages/cli/dist/inputs/npy.js'
import { elementCount, isShape } from '../../../packages/tensor/dist/index.js'
import { Graph } from '../../onnx/graph.ts'
import { attempt, bytes, check, Refusal, type Target } from '../target.ts'

const npyHeader = (descr: string, order: string, shape: string) =>
  `{"descr": "${descr}", "fortran_order": ${order}, "shape": (${shape})}\n`

/** An input is a header and its data. Its first line's length is filled in, unless it is a whole file. */
export const npy: Target = {
  form: 'text',
  words: ['"|b1"', '">i8"', '">f2"', '"|S0"', '"|S"', '"<U0"', '">U1"', '"|O"', '"<c8"', 'True', 'False'],
  seeds: [
    bytes(npyHeader('>i2', 'True', '2, 3'), 'aabbccddeeff'),
    bytes(npyHeader('<U2', 'False', '1,'), 'a\0\0\0\0\0\0\0'),
    bytes(npyHeader('<f4', 'False', '0, 2')),
    encodeNpy({ datatype: 'BYTES', shape: [2], data: [bytes('abc'), bytes('')] }),
  ],
  run(input) {
    const length = input.indexOf('\n') + 1
    const start = Buffer.from([0x93, ...bytes('NUMPY'), 1, 0, length & 0xff, length >> 8])
    const tensor = attempt(() => decodeNpy('the file', input[0] === start[0] ? input : bytes(start, input)))
    if (tensor instanceof Refusal) return false
    check(isShape(tensor.shape))
    assert.equal(tensor.data.length, elementCount(tensor.shape))
    assert.deepStrictEqual(decodeNpy('its copy', encodeNpy(tensor)), tensor)
    return true
  },
}

/** It has a constant, a tensor as an attribute, and subgraphs. */
function branching(): Buffer {
  const graph = new Graph()
  const x = graph.input('X', 'FP32', [-1, 2])
  const branch = graph.subgraph()
  branch.output('B', 'FP32', [-1, 2], branch.node('Add', [x, branch.constant('FP32', [], [1])]))
  const condition = graph.node('Constant', [], { value: { datatype: 'BOOL', shape: [], data: [true] } })
  graph.output('Y', 'FP32', [-1, 2], graph.node('If', [condition], { then_branch: branch, else_branch: branch }))
  graph.output('Z', 'FP32', [-1], graph.node('Reshape', [x, graph.constant('INT64', [1], [-1n])]))
  return bytes(graph.serialize())
}

/** A model is a graph (7) with an initializer (5) whose external data (13) has a key and a value. */
const EXTERNAL = bytes('\x3a\x14\x2a\x12\x6a\x10', '\x0a\x08location', '\x12\x04w/..')

let folder: string | undefined
process.on('exit', () => folder && rmSync(folder, { recursive: true }))

export const onnxHeader: Target = {
  form: 'protobuf',
  seeds: [branching(), EXTERNAL],
  run(input) {
    const path = join((folder ??= mkdtempSync(join(tmpdir(), 'consort-fuzz-'))), 'model.onnx')
    writeFileSync(path, input)
    let header
    try {
      header = readOnnxHeader(path)
    } catch (error) {
      // Its own errors are plain ones, unlike those of the language and of Node.
      if ((error as Error).name === 'Error' && !Object.hasOwn(error as Error, 'code')) return false
      throw error
    }
    for (const { shape } of [...(header?.inputs ?? []), ...(header?.outputs ?? [])]) {
      check((shape ?? []).every((size) => Number.isSafeInteger(size) && size >= -1))
    }
    for (const file of header?.weightFiles ?? []) check(`${resolve(folder, file)}/`.startsWith(`${folder}/`))
    return true
  },
}
