import * as scheduler from '@consort/scheduler'
import t from 'tap'
import { simulate } from './simulation/simulate.ts'

const SEEDS = 150

const EVENTS = [
  ...['streams', 'in sequences', 'cancelled', 'died', 'queue size', 'budget', 'model failed'],
  ...['zero rows', 'split steps', 'rows of 0', 'rows of many', 'pieces batched with other traffic'],
  ...['for_each of 0', 'for_each of 1', 'for_each of many', 'scalar slices', 'slices of BYTES', 'repeated inputs'],
  ...['for_each over batches', 'for_each over single rows', 'for_each over ensembles', 'for_each on some rows'],
  ...['failing slices', 'unequal shapes', 'alone at a small queue', 'padded batches'],
  ...['when', 'unless', 'otherwise', 'some rows', 'inherited conditions', 'merges', 'cascades'],
  ...[
    'one-shot tensors in streams',
    'one-shot outputs',
    'one-shot outputs of nested streams',
    'one-shot outputs with no item',
    'stateful steps that no output needs',
  ],
  ...['iterations', 'requests that join a batch', 'iterations with unread items', 'cancelled iterations'],
  ...['calls on their own GPU', 'calls that leave a busy GPU', 'tensors that stay on the only GPU', 'states on a GPU'],
  ...['downloads', 'downloaded flags', 'ignored hints', 'answers kept on a GPU', 'instances that lose their GPU'],
  ...['joins on a GPU', 'joins across GPUs', 'joins too large for a GPU', 'cache hits', 'cached calls from a GPU'],
  ...['pauses for a GPU', 'refusals for a GPU', 'gpu-memory-budget'],
  ...['GPU died', 'was lost', 'copies that a death ends', 'host copies that outlive a GPU'],
]

t.test('random servers keep the promises', async (t) => {
  const tally = {}
  // Some are rare: 415 and 489 have joins too large for a GPU, 602 has one-shot outputs of nested streams, and in 10342
  // the oldest request needs something from one that is paused for memory.
  for (const seed of [...Array(SEEDS).keys(), 415, 489, 602, 10342]) simulate(scheduler, seed, tally)
  for (const event of EVENTS) t.ok(tally[event] >= 10, `they meet ${event}: ${tally[event]} times`)
})

t.test("a script's call that outlives its request may fill a queue, and ends by itself", async (t) => {
  t.ok(simulate(scheduler, 7522, { requests: 0 }).requests > 0)
  t.ok(simulate(scheduler, 6081, { requests: 0 })['queue size'] > 0)
})

t.test('a call whose turn comes while it is failing ends once', async (t) => {
  const tally = { requests: 0 }
  simulate(scheduler, 501323, tally)
  t.ok(tally.requests > 0)
})
