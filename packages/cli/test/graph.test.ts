import fc from 'fast-check'
import t from 'tap'
import { marginsOf } from '../dist/graph/lanes.js'
import { drawMermaid } from '../dist/graph/mermaid.js'
import { drawText } from '../dist/graph/text.js'
import { paintFor } from '../dist/terminal.js'

const tensor = (name) => ({ name, datatype: 'FP32', shape: [-1, 4] })
const edge = (from, to, more = {}) => ({
  ...tensor(from ? `t${from}` : 'x'),
  from,
  to,
  role: 'data',
  streams: false,
  ...more,
})
const step = (number, more = {}) => ({ number, model: 'm', version: -1, backend: 'python', ...more })
const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1)
const graphOf = (steps, edges) => ({
  name: 'e',
  inputs: [tensor('x')],
  outputs: [tensor(edges.at(-1).name)],
  steps,
  edges,
  max_inflight_requests: 0,
})
const draw = (graph) => drawText(graph, paintFor({}), 80)

t.test('a fan of 30 steps takes three lanes, and a tangle none', async (t) => {
  const steps = upTo(31).map((number) => step(number))
  const fan = draw(graphOf(steps, [...upTo(30).flatMap((n) => [edge(0, n), edge(n, 31)]), edge(31, 0)]))
  t.match(fan, /^├─│─● {2}29 m/m)
  t.match(fan, /t30 from 30\n/)
  const edges = upTo(31).flatMap((n) => [edge(n - 1, n), ...(n > 16 ? [edge(n - 16, n)] : [])])
  const tangle = draw(graphOf(steps, [...edges, edge(31, 0)]))
  t.match(tangle, /^31 m \(python\)\n {2}← t30 from 30, t15 from 15$/m)
  for (const drawing of [fan, tangle]) t.ok(drawing.split('\n').every((line) => line.length <= 80))
})

/** Follows the lines as an eye would: gives, for each stop, the stops whose lines arrive at it. */
function trace(margins) {
  const lanes = []
  const cellsOf = (row) => [...row].filter((_, at) => at % 2 === 0)
  const gather = (cells) => cells.flatMap((cell, at) => ('●┤┼├╯┴╰'.includes(cell) && lanes[at]) || [])
  const clear = (cells) => cells.forEach((cell, at) => '╯┴╰'.includes(cell) && (lanes[at] = []))
  return margins.map(({ first, after }, id) => {
    const [stop, joint] = [cellsOf(first), cellsOf(after)]
    const sources = gather(stop)
    clear(stop)
    lanes[stop.indexOf('●')] = [id]
    if (joint.includes('├')) lanes[joint.indexOf('├')] = gather(joint)
    clear(joint)
    return sources.sort((a, b) => a - b)
  })
}

t.test('the lines lead from each step to its readers, and nowhere else', async (t) => {
  const picks = fc.array(fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), {
    minLength: 1,
    maxLength: 30,
    size: 'max',
  })
  const property = fc.property(picks, (lists) => {
    const later = (id, pick) => id + 1 + (pick % (lists.length - id))
    const stops = [...lists, []].map((list, id) => ({
      id,
      readers: list.map((pick) => later(id, pick)),
      streams: false,
    }))
    const expected = stops.map(({ id }) => stops.filter(({ readers }) => readers.includes(id)).map(({ id }) => id))
    return JSON.stringify(trace(marginsOf(stops))) === JSON.stringify(expected)
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 300 }))
})

t.test('conditions, streams and odd names, in both formats', async (t) => {
  const graph = graphOf(
    [step(1, { model: '"<b>\x1b\n', decoupled: true }), step(2, { model: '_a__b_', backend: 'ensemble', version: 3 })],
    [edge(0, 1), edge(1, 2, { streams: true }), edge(0, 2, { role: 'unless' }), edge(2, 0, { streams: true })],
  )
  const expected = `flowchart TD
  in1(["x<br>FP32 [-1,4]"])
  step1["1 #34;#60;b#62;#92;x1b#10;<br>python, decoupled"]
  step2[["2 #95;a__b#95;<br>ensemble, version 3"]]
  out1(["t2<br>FP32 [-1,4]"])
  in1 --> step1
  step1 ==>|"t1 FP32 [-1,4] stream"| step2
  in1 -.->|"unless"| step2
  step2 ==>|"stream"| out1`
  t.equal(drawMermaid(graph), expected)
  t.match(draw(graph), '1 "<b>\\x1b\\n (python, decoupled)')
  t.match(draw(graph), /← t1 from 1\n.* unless x\n/)
})
