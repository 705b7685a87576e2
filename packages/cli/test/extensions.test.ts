import t from 'tap'
import { javascript, repository } from '../../runtime/test/support.ts'
import { launch, startServer } from './support.ts'

t.test('the flags for the cache, headers and shared memory reach the server', async (t) => {
  const source = 'export const execute = ({ parameters }) => ({ Y: { shape: [1, 1], data: [+parameters.y] } })'
  const folder = repository(t, { m: javascript(source, { extra: 'response_cache { enable: true }' }) })
  const flags = ['--cache-config=local,size=1MiB', '--http-header-forward-pattern=^y$', '--allow-client-shm=true']
  const { url, get } = await startServer(t, folder, flags)
  for (const y of [1, 2, 1]) {
    const answer = await fetch(`${url}/v2/models/m/generate`, { method: 'POST', body: '{"X":0}', headers: { y } })
    t.match(await answer.json(), { Y: y })
  }
  const [{ inference_stats: stats }] = (await get('/v2/models/m/stats')).model_stats
  t.same([stats.cache_hit.count, stats.cache_miss.count], [1, 2])
  t.equal((await fetch(`${url}/v2/systemsharedmemory/unregister`, { method: 'POST' })).status, 200)
})

t.test('a cache or a pattern that cannot work is refused with the reason', async (t) => {
  for (const [flag, reason] of [
    ['--cache-config=redis,size=1', /no Redis cache/],
    ['--grpc-header-forward-pattern=(', /RE2 pattern/],
  ]) {
    const { status, lines } = launch(t, ['serve', flag])
    t.equal(await status, 1)
    t.match(lines.join('\n'), reason)
  }
})
