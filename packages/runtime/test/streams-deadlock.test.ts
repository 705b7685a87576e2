// One instance feeds itself. While it waits in `send`, the level below needs the very thread or instance that waits.
import t from 'tap'
import { itemsOf, SENDERS } from './streams-models.ts'
import { items, js, line, py, serveCases } from './streams-support.ts'

const PRODUCERS = {
  generator: js.producer(),
  ...Object.fromEntries(Object.keys(SENDERS).map((from) => [from, py.producer({ from })])),
}

for (const [name, source] of Object.entries(PRODUCERS)) {
  t.test(`a producer at two levels, sending from its ${name.replace('_', ' ')}`, async (t) => {
    const ensembles = {
      direct: line(['source', 'source'], 1),
      apart: line(['source', 'step', 'source', 'step'], 1),
      inner: line(['source', 'step'], 1),
      nested: line(['inner', 'inner'], 1),
    }
    const { start } = await serveCases(t, { source, step: js.worker(), ...ensembles })
    const count = 8
    for (const ensemble of ['direct', 'apart', 'nested']) {
      const streams = [1, 2].map((x) => [x, start(ensemble, x, { count })])
      for (const [x, stream] of streams) {
        const expected = itemsOf(x, count).flatMap((item) => itemsOf(item, count))
        t.same(await items(stream), expected, ensemble)
      }
    }
  })
}
