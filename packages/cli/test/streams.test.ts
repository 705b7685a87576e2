import t from 'tap'
import { Client } from '../../../dist/lib/client.js'
import { counter } from '../../runtime/test/counter.ts'
import { repository } from '../../runtime/test/support.ts'
import { startServer } from './support.ts'

t.test('SIGTERM lets a stream finish', async (t) => {
  const { model, release } = counter(t)
  const server = await startServer(t, repository(t, { counter: model }))
  const client = new Client(server.url)
  t.teardown(() => client.close())
  const seen = []
  for await (const { Y } of client.generateStream('counter', { X: 200, id: 'r', holdAt: 1 })) {
    if (seen.push(Y) > 1) continue
    server.child.kill('SIGTERM')
    await server.logged(/SIGTERM received/)
    release('r')
  }
  t.strictSame(seen, [...Array(200).keys()])
  t.equal(await server.status, 0)
})
