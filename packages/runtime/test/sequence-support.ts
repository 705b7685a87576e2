// Stateful models for tests, and a client for one sequence.
import { Graph } from '../../../scripts/onnx/graph.ts'
import { gate, javascript, onnx, row, tensor, values } from './support.ts'

/** So long that no sequence expires unless its test asks for that. */
const IDLE_US = 3_600_000_000

export const START = { start: true }
export const END = { end: true }
export const WHOLE = { start: true, end: true }

export const control = (kind, datatype = 'INT32', falseTrue?) => ({ kind, name: kind, datatype, falseTrue })
export const state = (more = {}) => ({ inputName: 'BEFORE', outputName: 'AFTER', datatype: 'FP32', dims: [1], ...more })

/** The part of a model's spec that makes it stateful. By default it has one instance, of 8 slots. */
export function stateful({ instances = 1, maxBatchSize = 8, extra = '', ...sequence } = {}) {
  const group = `instance_group { count: ${instances} }`
  return { maxBatchSize, sequenceBatching: { idleUs: IDLE_US, ...sequence }, extra: `${group} ${extra}` }
}

/** An ONNX model that appends X to its state as a decimal digit, so Y shows what came, and in which order. */
export function digits(options = {}) {
  const graph = new Graph()
  const [x, before] = ['X', 'BEFORE'].map((name) => graph.input(name, 'FP32', [-1, 1]))
  const after = graph.node('Add', [graph.node('Mul', [before, graph.constant('FP32', [], [10])]), x])
  for (const name of ['Y', 'AFTER']) graph.output(name, 'FP32', [-1, 1], after)
  return onnx(graph.serialize(), stateful({ states: [state()], ...options }))
}

/** A gate as a stateful model. Its output SEEN tells the instance, and the id or `filler` of each row of the batch. */
export function gatedRows(t, options = {}) {
  const held = gate(t)
  const source = `${held.source.replace('export async function executeBatch', 'async function hold')}
    export async function executeBatch(requests, { instanceName }) {
      const outputs = await hold(requests)
      const rows = requests.map(({ inputs }) => (inputs.READY.data[0] ? Number(inputs.CORRID.data[0]) : 'filler'))
      const SEEN = { shape: [1, 1], data: [JSON.stringify({ instanceName, rows })] }
      return outputs.map((output) => ({ ...output, SEEN }))
    }`
  const spec = stateful({ controls: [control('READY'), control('CORRID', 'UINT64')], ...options })
  return { held, model: javascript(source, { ...spec, outputs: [tensor('Y'), tensor('SEEN', 'BYTES')] }) }
}

export const seen = ({ outputs }) => JSON.parse(Buffer.from(outputs.SEEN.data[0]).toString())

/** Gives a function that sends X as the next request of the sequence `id`. */
export const sequenceOf =
  ({ infer }, model, id) =>
  (x, flags = {}, options = {}) =>
    infer(model, { X: row(x) }, { sequence: { id, ...flags }, ...options })

/** The first value of Y in each answer. */
export const ys = async (...answers) => (await Promise.all(answers)).map((answer) => values(answer)[0])
