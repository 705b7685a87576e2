import { once } from 'node:events'
import { createServer } from 'node:http'
import { Client } from '@consort/client'

/** A client of a server that does what `handler` says. */
export async function mock(t, handler, options?, path = '') {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const client = new Client(`127.0.0.1:${server.address().port}${path}`, options)
  t.teardown(() => {
    server.close().closeAllConnections()
    return client.close()
  })
  return { server, client }
}
