import { Arena } from '@consort/tensor'
import t from 'tap'
import { JAVASCRIPT } from '../dist/sources.js'

t.test('a thread can be stopped before anything is opened on it', async (t) => {
  const causes = []
  const thread = JAVASCRIPT.spawn({ arena: new Arena(2 ** 20) }, { onExit: (cause) => causes.push(cause) })
  await thread.stop('it was stopped')
  await new Promise(setImmediate)
  t.same(causes, ['it was stopped'])
})
