// The most that any server on node:http could do: read the body and answer.
import { createServer } from 'node:http'

const server = createServer((request, response) => request.on('end', () => response.end('ok')).resume())
server.listen(0, '127.0.0.1', () => console.error(JSON.stringify(server.address())))
