import t from 'tap'
import { sequenceAfter, writeJson } from '../src/request/call.ts'
import { parseParameters } from '../src/request/parameters.ts'
import { writePython } from '../src/snippets/python.ts'

const callWith = (text) => ({ model: { name: 'm' }, inputs: [], outputs: [], parameters: parseParameters(text) })

t.test('parameters keep their types and digits, in JSON and in Python', async (t) => {
  const call = callWith('a = -.5\n\nb=9007199254740993\nc=true\nd="7\\n"\ne=x=y\nf=007\npriority=2\nexplain=false')
  t.match(
    writeJson(call, { explain: true }),
    '{"a": -0.5, "b": 9007199254740993, "c": true, "d": "7\\n", "e": "x=y", "f": "007", "priority": 2, "explain": false}',
  )
  t.match(
    writePython(call, new URL('http://localhost')),
    'priority=2,\n    parameters={"a": -0.5, "b": 9007199254740993, "c": True, "d": "7\\n", "e": "x=y", "f": "007", "explain": False}',
  )
})

t.test('a mistake in the parameters is named', async (t) => {
  t.throws(() => parseParameters('a=1\nb: 2'), /line 2 is not name=value/)
  t.throws(() => parseParameters('a=1\na=2'), /a is given twice/)
  t.throws(() => parseParameters('a="b'), /a starts with a quote/)
  t.throws(() => parseParameters('sequence_id=1'), /the form sets sequence_id/)
})

t.test('an answer does not undo what was changed in the sequence while it was awaited', async (t) => {
  const sent = { id: '1', start: true, end: false }
  t.same(sequenceAfter(sent, { ...sent, end: true }), { id: '1', start: false, end: true })
  t.same(sequenceAfter(sent, { ...sent, id: '2' }), { id: '2', start: true, end: false })
})
