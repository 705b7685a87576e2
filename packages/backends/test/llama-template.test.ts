// Tools in chat templates, and reading calls out of an answer. None of this needs llama.cpp.
import t from 'tap'
import { CallReader } from '../dist/llama/chat/call-reader.js'
import { readMessages } from '../dist/llama/chat/messages.js'
import { DEFAULT_SYNTAX } from '../dist/llama/chat/syntax.js'
import { ChatTemplate } from '../dist/llama/chat/template.js'
import { planCalls } from '../dist/llama/chat/tools.js'
import { Rules } from '../dist/llama/grammar/rules.js'

const TOOLS = [{ type: 'function', function: { name: 'add', description: 'Adds.' } }]
const call = (id) => ({ id, type: 'function', function: { name: 'add', arguments: '{"a":1}' } })
const CONVERSATION = [
  { role: 'user', content: 'Sum?', name: null },
  { role: 'assistant', content: null, tool_calls: [call('x'), call('y')] },
  { role: 'tool', tool_call_id: 'x', content: 'one' },
  { role: 'tool', tool_call_id: 'y', content: 'two' },
]

const turns = (more = '') => `{% for m in messages %}<{{ m.role }}>{{ m.content }}${more}</>{% endfor %}`
const withCalls = (each) =>
  `{{ tools | tojson }}${turns(`{% if m.tool_calls %}{% for c in m.tool_calls %}${each}{% endfor %}{% endif %}`)}`
const BARE = withCalls(
  `{% if not loop.first %}{{ raise_exception('one call') }}{% endif %}` +
    '{"name": "{{ c.function.name }}", "parameters": {{ c.function.arguments | tojson }}}',
)

function render(source, messages = CONVERSATION, options = {}) {
  const template = new ChatTemplate(source, '', '')
  return template.render(readMessages(JSON.stringify(messages)), TOOLS, { mayCall: true, ...options })
}

t.test('a template that ignores tools gets them, their calls and their results as text', async (t) => {
  const { prompt, syntax } = render(turns())
  const written = '<tool_call>\n{"name": "add", "arguments": {"a":1}}\n</tool_call>'
  const results = ['one', 'two'].map((text) => `<tool_response>\n${text}\n</tool_response>`).join('\n')
  t.equal(syntax, DEFAULT_SYNTAX)
  t.match(prompt, /^<system>.*\{"name":"add","description":"Adds."\}/s)
  t.equal(
    prompt.slice(prompt.indexOf('<user>')),
    `<user>Sum?</><assistant>${written}\n${written}</><user>${results}</>`,
  )
  t.match(render(turns(), [{ role: 'developer', content: 'Be brief.' }]).prompt, /^<system>Be brief.\n\n.*"add"/s)

  const noSystem = turns(`{% if m.role == 'system' %}{{ raise_exception('no system') }}{% endif %}`)
  t.match(render(noSystem).prompt, /^<user>.*"add".*Sum\?/s)
  t.throws(() => render(noSystem, [{ role: 'system', content: '' }]), { code: 'INVALID_ARG', message: /no system/ })
})

t.test("a template's own syntax is used if its arguments are JSON", async (t) => {
  const { prompt, syntax } = render(withCalls('<fn {{ c.function.name }}>{{ c.function.arguments | tojson }}</fn>'))
  t.same(syntax, { open: '<fn ', middle: '>', between: '</fn><fn ', close: '</fn>' })
  t.match(prompt, '<assistant><fn add>{"a": 1}</fn><fn add>{"a": 1}</fn></><tool>one</>')

  const question = CONVERSATION.slice(0, 1)
  t.same(render(BARE, question).syntax, {
    open: '{"name": "',
    middle: '", "parameters": ',
    between: undefined,
    close: '}',
  })
  t.equal(render(BARE, question, { mayAnswerInJson: true }).syntax, DEFAULT_SYNTAX)
  const pairs = '{% for key, value in c.function.arguments | items %}{{ key }}={{ value }}{% endfor %}'
  t.equal(render(withCalls(`<fn>{{ c.function.name }} ${pairs}`)).syntax, DEFAULT_SYNTAX)
})

t.test('a call in bare JSON counts only at the start of an answer', async (t) => {
  const { syntax } = render(BARE, CONVERSATION.slice(0, 1))
  function read(answer) {
    const reader = new CallReader(planCalls(new Rules(), undefined, syntax, TOOLS, {}).calls, () => {})
    const parts = [...answer].map((character) => reader.push(character))
    const deltas = parts.flatMap((part) => part.deltas.map((delta) => delta.function))
    const text = parts.map((part) => part.text).join('') + reader.flush()
    return [text, deltas[0]?.name, deltas.map((delta) => delta.arguments).join('')]
  }
  const values = '{"a": "}\\\\", "b": {"c": "\\"{"}}'
  t.same(read(` {"name": "add", "parameters": ${values}}`), ['', 'add', values])
  for (const words of ['So: {"name": "add"} ', '{"names": 1}', ' {"na']) t.same(read(words), [words, undefined, ''])
})
