// Statistics in a form that two servers can agree on: counts as they are, and of times only that they are times.
import { setTimeout } from 'node:timers/promises'
import { keyBy, mapValues } from './client.ts'

/** What these two put in one execution depends on timing. */
export const BATCHERS = ['batched', 'direct', 'oldest']
const POLL_MS = 50
const MAX_POLLS = 50

function comparable(value, key) {
  if (key === 'ns') return Number.isInteger(value) && value >= 0
  if (key === 'last_inference') return value > 0
  if (key === 'batch_stats') return comparable(keyBy(value, ({ batch_size }) => batch_size))
  return typeof value === 'object' && value !== null ? mapValues(value, comparable) : value
}

export async function statisticsOf(server, front = 'http') {
  const { body, ...answer } = await (front === 'http' ? server.get('/v2/models/stats') : server.rpc('ModelStatistics'))
  const rows = body.model_stats.map((row) =>
    BATCHERS.includes(row.name) ? { ...row, execution_count: row.execution_count > 0, batch_stats: [] } : row,
  )
  return { ...answer, models: comparable(keyBy(rows, ({ name, version }) => `${name}/${version}`)) }
}

/** Triton counts a request after it has answered it, and unloads a model after it has said so. */
export async function sameInTheEnd(t, { both, problemsOf, judge }, label, ask, options?) {
  let answers = await both(ask)
  for (let polls = 0; polls < MAX_POLLS && problemsOf(answers, options).length > 0; polls++) {
    await setTimeout(POLL_MS)
    answers = await both(ask)
  }
  return judge(t, label, answers, options)
}
