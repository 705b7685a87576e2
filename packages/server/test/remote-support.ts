// Remote models' configs, and a far side that does as a test says.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { toInferRequest, toInferResult } from '@consort/protocol'
import { until } from '../../runtime/test/support.ts'

/** X to Y, as the other test models have them. */
export const DECLARED = `max_batch_size: 8
  input { name: "X" data_type: TYPE_FP32 dims: [1] }
  output { name: "Y" data_type: TYPE_FP32 dims: [1] }`

export function remote(addresses, parameters = {}, extra = '') {
  const all = { addresses: [addresses].flat().join(', '), health_interval_ms: 20, ...parameters }
  const lines = Object.entries(all).map(
    ([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`,
  )
  return { config: ['backend: "remote"', ...lines, extra].join('\n') }
}

export const untilReady = (runtime, name, wanted = true) =>
  until(async () => (await runtime.model(name).isReady()) === wanted, `${name} to be ${wanted ? '' : 'not '}ready`)

export const loadError = (log, name) => log.find(({ level, model }) => level === 'error' && model === name)?.message

export function reply(response, status, body, headers = {}) {
  response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body))
}

export const outputs = (more) => ({
  model_name: 'm',
  outputs: [{ name: 'Y', datatype: 'FP32', shape: [1, 1], data: [1], ...more }],
})

/**
 * Plain KServe v2, with no config route and no binary tensors. Every model gives X back as Y, unless `script` has
 * something to do first. `seen` has each inference.
 */
export async function farSide(t, create = createServer) {
  const metadata = (name) => [{ name, datatype: 'FP32', shape: [-1, 1] }]
  const far = { seen: [], script: [], isReady: true, metadata: { inputs: metadata('X'), outputs: metadata('Y') } }
  const server = create(async (request, response) => {
    const { url, headers, socket } = request
    if (url === '/v2') return reply(response, 200, { extensions: [] })
    if (url.endsWith('/ready')) return reply(response, far.isReady ? 200 : 400, '')
    if (url.endsWith('/config')) return reply(response, 404, 'no such route')
    if (!url.endsWith('/infer')) return reply(response, 200, far.metadata)
    const body = JSON.parse(await buffer(request))
    const echo = () => reply(response, 200, outputs({ ...body.inputs[0], name: 'Y' }))
    far.seen.push({ url, headers, body, socket, echo })
    ;(far.script.shift() ?? echo)(response, request)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => (server.close(), server.closeAllConnections())
  t.teardown(stop)
  const { port } = server.address()
  const restart = () => once(server.listen(port, '127.0.0.1'), 'listening')
  return Object.assign(far, { url: `http://127.0.0.1:${port}`, port, stop, restart })
}

export const hold = () => {}
export const hangUp = (response) => response.destroy()

/**
 * Starts a stream. `items` has the outputs of each response so far. With `isPaused` no credit is given until `resume`.
 * `ended` gives the items, and the failure if there was one.
 */
export function openStream(runtime, name, inputs, { isPaused = false, ...options } = {}) {
  const model = runtime.model(name)
  const typeOf = (input) => model.config.inputs.find((spec) => spec.name === input)?.datatype
  const [items, held] = [[], []]
  const resume = () => ((isPaused = false), held.splice(0).forEach((response) => response.release()))
  let running
  const ended = new Promise((resolve) => {
    running = model.infer(toInferRequest(inputs, options, typeOf), {
      onResponse(response, final) {
        if (!response.flagsOnly) items.push(toInferResult(response).outputs)
        held.push(response)
        if (final || !isPaused) resume()
        if (final) resolve({ items })
      },
      onFailure: (failure) => (resume(), resolve({ items, failure })),
    })
  })
  return { items, ended, resume, cancel: () => running.cancel() }
}
