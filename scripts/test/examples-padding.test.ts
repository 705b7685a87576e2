import { Consort } from 'consort'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { repository } from '../../packages/runtime/test/support.ts'
import { fromRoot } from './support.ts'

t.test('minilm gives the same vectors in a padded batch as alone', async (t) => {
  const modelRepository = repository(t)
  symlinkSync(fromRoot('models/minilm'), join(modelRepository, 'minilm'), 'junction')
  const consort = await Consort.open({ modelRepository })
  t.teardown(() => consort.close())
  const embed = async (length) => {
    const row = (element) => ({ shape: [1, length], data: Array.from({ length }, (_, at) => element(at)) })
    const input_ids = row((at) => 2000 + 37 * length + 11 * at)
    const inputs = { input_ids, attention_mask: row(() => 1), token_type_ids: row(() => 0) }
    return (await consort.infer('minilm', inputs)).outputs.last_hidden_state
  }

  // No two are equally long, so any batch is a padded one.
  const lengths = [20, 9, 30, 10, 33, 8, 27, 11, 31, 29]
  const together = await Promise.all(lengths.map(embed))
  t.ok(consort.statistics('minilm')[0].execution_count < lengths.length)
  for (const [at, { shape, data }] of together.entries()) {
    const alone = await embed(lengths[at])
    t.strictSame(shape, [1, lengths[at], 384])
    t.ok(alone.data.every((value, index) => Math.abs(value - data[index]) < 1e-4))
  }
})
