import { readFileSync } from 'node:fs'
import { maxHeaderSize } from 'node:http'
import { Command } from 'commander'
import t from 'tap'
import { inspect } from '@consort/runtime'
import { MOST_NESTED_ENSEMBLES } from '../../config/dist/ensemble/order.js'
import { configTextOf } from '../../config/dist/from-json.js'
import { MOST_CONFIG_BYTES } from '../../config/dist/size.js'
import * as outline from '../../config/dist/text/outline.js'
import { MOST_DECODED_BYTES } from '../../protocol/dist/grpc/message.js'
import { MAX_ELEMENTS } from '../../protocol/dist/http/write-data.js'
import { MAX_CONTAINERS, MAX_DEPTH } from '../../protocol/dist/json/scanner.js'
import { MOST_AXES, MOST_TENSORS } from '../../protocol/dist/values.js'
import { MOST_CLASSES } from '../../runtime/dist/classify.js'
import { MOST_STRINGS } from '../../runtime/dist/intake.js'
import { addGraph, ensemble, onnx, pipe, repository } from '../../runtime/test/support.ts'
import { MOST_EMPTY_SLICES } from '../../scheduler/dist/limits.js'
import * as metadata from '../../scheduler/dist/metadata.js'
import { SMALL_BACKLOG } from '../../scheduler/dist/overload.js'
import { HANDSHAKE_TIMEOUT_MS, MOST_HANDSHAKES } from '../../server/dist/access/listener.js'
import { METADATA } from '../../server/dist/grpc/server.js'
import { MOST_REQUESTS } from '../../server/dist/grpc/stream.js'
import { MAX_HEADERS, MAX_PIPELINED } from '../../server/dist/http/connection.js'
import { DEFAULT_MAX_CONNECTIONS, DRIP, HEAD_TIMEOUT_MS, IDLE_TIMEOUT_MS } from '../../server/dist/limits.js'
import { MAX_CONTROL_BODY_BYTES, MAX_CONTROL_DECODED_BYTES } from '../../server/dist/limits.js'
import { MAX_LOAD_PARAMETERS } from '../../protocol/dist/http/load.js'
import { MOST_CONNECTIONS } from '../../server/dist/metrics/front.js'
import { MOST_STANDING } from '../../server/dist/seats.js'
import { addServeFlags } from '../dist/flags/index.js'

const count = (number) => number.toLocaleString('en-US')
const size = (bytes) => (bytes < 2 ** 20 ? `${bytes / 1024} KiB` : `${bytes / 2 ** 20} MiB`)
const time = (ms) => `${count(ms / 1000)} s`

t.test('the table of limits has the values of the code', async (t) => {
  const serve = addServeFlags(new Command())
  const flags = serve.opts()
  const expected = {
    'All tensor memory': 'A quarter of memory',
    'Tensors on each GPU': 'An eighth of what is free',
    'A queue that keeps growing': time(flags.overloadSecs * 1000),
    'Requests that a model may fall behind': count(SMALL_BACKLOG),
    "An HTTP body's JSON": size(flags.httpMaxInputSize),
    'A gRPC message': 'Half of the budget, and 2 GiB',
    'What a gRPC message decodes to': size(MOST_DECODED_BYTES),
    'The body of an HTTP call': size(MAX_CONTROL_BODY_BYTES),
    'What any other gRPC call': size(MAX_CONTROL_DECODED_BYTES),
    'Parameters of a load': count(MAX_LOAD_PARAMETERS),
    "An HTTP request's path": size(maxHeaderSize),
    'Headers of an HTTP request': count(MAX_HEADERS),
    "A gRPC call's metadata": size(METADATA.bytes),
    'Fields of that metadata': count(METADATA.fields),
    'Depth of JSON': count(MAX_DEPTH),
    'Arrays and objects': count(MAX_CONTAINERS),
    'Values in JSON': "One for each 128 bytes of Node's heap",
    'Inputs of a request': count(MOST_TENSORS),
    'Parameters of a request': count(metadata.MAX_PARAMETERS),
    'Characters in their names': count(metadata.MAX_PARAMETER_CHARACTERS),
    "Characters of a request's id": count(metadata.MAX_ID_CHARACTERS),
    'Characters of an error': count(metadata.MAX_ERROR_CHARACTERS),
    'All the parameters': "A quarter of Node's heap",
    Axes: count(MOST_AXES),
    'Elements of an input': 'As many as its bytes hold',
    Strings: count(MOST_STRINGS),
    'Elements of an output': count(MAX_ELEMENTS),
    Classes: count(MOST_CLASSES),
    'Connections of the HTTP port': count(DEFAULT_MAX_CONNECTIONS),
    'Connections that wait': count(MOST_STANDING),
    'TLS handshakes': count(MOST_HANDSHAKES),
    'The time for one': time(HANDSHAKE_TIMEOUT_MS),
    'Connections of the metrics port': count(MOST_CONNECTIONS),
    'Unanswered requests on an HTTP connection': count(MAX_PIPELINED),
    'Open calls': count(flags.grpcMaxConcurrentStreams),
    'Unanswered requests of a gRPC stream': count(MOST_REQUESTS),
    "A request's headers": time(HEAD_TIMEOUT_MS),
    'A client that stops': time(flags.stallTimeoutSecs * 1000),
    'The least that': `${size(DRIP.bytes)} in ${DRIP.stalls} stall limits`,
    'An idle connection': time(IDLE_TIMEOUT_MS),
    'Live sequences': 'Its [slots](sequences.md)',
    'Sequences that wait': count(flags.maxSequenceBacklog),
    Scripts: count(flags.maxCallDepth),
    'Calls that a step': count(flags.maxFanOut),
    Slices: count(MOST_EMPTY_SLICES),
    'A config': size(MOST_CONFIG_BYTES),
    "Depth of a config's blocks": count(outline.MAX_DEPTH),
    'Ensembles within': count(MOST_NESTED_ENSEMBLES),
  }
  const lines = readFileSync('docs/limits.md', 'utf8').match(/^\|.*/gm).slice(2)
  const rows = lines.map((line) => line.split(/\s*\|\s*/).slice(1))
  const keyOf = (what) => Object.keys(expected).find((start) => what.startsWith(start)) ?? what
  t.strictSame(Object.fromEntries(rows.map(([what, limit]) => [keyOf(what), limit])), expected)
  const unknown = rows.filter(([, , flag]) => flag && !serve.options.some(({ long }) => flag === `\`${long}\``))
  t.same(unknown, [])
})

t.test('a config that is too large, and ensembles that nest too deep', async (t) => {
  const models = { e0: onnx(addGraph()), large: { config: ' '.repeat(MOST_CONFIG_BYTES + 1) } }
  for (let depth = 1; depth <= MOST_NESTED_ENSEMBLES + 1; depth++) models[`e${depth}`] = ensemble(pipe(`e${depth - 1}`))
  const inspection = await inspect({ modelRepository: repository(t, models) })
  const found = [...inspection.models.values()].flatMap(({ findings }) => findings.map(({ message }) => message)).join()
  t.match(found, /the config has 4194305 bytes, and one may have 4194304/)
  t.same(found.match(/nested \d+ deep, and the limit is \d+/g), ['nested 65 deep, and the limit is 64'])
  t.throws(() => configTextOf(models.large.config), /one may have 4194304/)
})
