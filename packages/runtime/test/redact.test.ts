import fc from 'fast-check'
import t from 'tap'
import { redactorFor } from '../src/redact.ts'

const redact = redactorFor(['/srv/my models', 'D:\\models'])
const CUT = '(--debug-errors shows the traceback)'
const TRACE =
  'Traceback (most recent call last):\n  File "/srv/a/model.py", line 3, in execute\n    secret()\nValueError: bad'

t.test('paths', async (t) => {
  for (const [message, expected] of [
    ['/srv/my models/a/config.pbtxt:3:1: error: x', 'a/config.pbtxt:3:1: error: x'],
    ['at file:///srv/my models/a/1/model.js', 'at a/1/model.js'],
    ['D:\\models\\a\\1 holds no model.onnx', 'a\\1 holds no model.onnx'],
    ["No such file: '/home/some one/data/vocab.txt'", "No such file: '<path>/vocab.txt'"],
    ['cannot run /usr/some one/bin/python3 (ENOENT)', 'cannot run <path> (ENOENT)'],
    ['it is in /etc/private.', 'it is in <path>.'],
    ['imported from file:///nowhere/x/y.mjs', 'imported from <path>/y.mjs'],
    ['path=/nowhere/build/kernel.cc:12 failed', 'path=<path>/kernel.cc:12 failed'],
    ['C:\\Users\\me\\env and \\\\share\\x\\w.bin', '<path> and <path>/w.bin'],
    ['/tmp/consort-model-Ab3/sent/1/model.onnx is empty', 'sent/1/model.onnx is empty'],
    ['/srv/my models2/x.py', '<path>/x.py'],
  ]) {
    t.equal(redact(message), expected)
  }
})

t.test('what only looks like a path stays', async (t) => {
  for (const message of [
    'there is no route /v2/models/a.b/x.y',
    "Name:'/encoder/layer.0/Add' failed",
    'such as 1/model.onnx, and/or 1/',
    'see https://example.com/usr/x.html',
    "inner/name, a / b, '/input_data'",
    'two\nlines',
  ]) {
    t.equal(redact(message), message)
  }
})

t.test('tracebacks', async (t) => {
  t.equal(redact(`failed: ValueError: bad\n\n${TRACE}`), `failed: ValueError: bad ${CUT}`)
  t.equal(redact(`step 1: ${TRACE}\n`), `step 1: ValueError: bad ${CUT}`)
  t.equal(redact('Error: x\n    at run (/srv/a.js:1:2)\n    at async b'), `Error: x ${CUT}`)
  t.equal(redact('Error: x\n\nAt:\n  /srv/a/model.py(9): execute\n'), `Error: x ${CUT}`)
  t.equal(redact('File "/srv/a/m.py", line 1\n    def (:\n        ^\nSyntaxError: no'), `SyntaxError: no ${CUT}`)
})

t.test('a path under a real folder never comes through, whatever is around it', async (t) => {
  const around = fc.string({ unit: fc.constantFrom(...' \n\'":=([,)]a.') })
  const check = fc.property(around, fc.constantFrom(...' \n\'":=([,'), around, (before, edge, after) => {
    return !redact(`${before}${edge}/etc/private/key${after}`).includes('private')
  })
  t.doesNotThrow(() => fc.assert(check, { seed: 1, numRuns: 2000 }))
})

t.test('an error that quotes megabytes of any text becomes a short one', async (t) => {
  const units = ['"/', ' /a', '/a b', '\n ', '\nAt:', '\\', 'a:/', '\n File "', 'a']
  for (const message of [` /${'a'.repeat(8_500_000)}`, ...units.map((unit) => unit.repeat(500_000))]) {
    const shown = redact(message)
    t.ok(shown.length < 100_000 && shown.endsWith(' characters left out]'), JSON.stringify(message.slice(0, 8)))
  }
  t.notMatch(redact(`${TRACE}${'\n  File "/srv/a/model.py", line 3\n    secret()'.repeat(9999)}`), /secret/)
})
