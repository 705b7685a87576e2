// What operators use: forwarded headers, settings and the cache.
import { keepsPaddedMetadata } from '../../../packages/server/test/grpc-support.ts'
import { WIRES } from '../support/client.ts'
import { difference, statuses } from '../support/compare.ts'
import { rows } from '../support/tensors.ts'

const fails = true
const badSetting = (status) => ({ fails, differs: statuses('A bad value for a trace or log setting', status, 400) })

export async function headers(t, { same }) {
  const request = { model: 'probed', inputs: { A: rows() }, headers: { 'x-team-name': 'ants', 'x-other': 'no' } }
  for (const wire of WIRES) await same(t, `by ${wire}`, (server) => server[wire](request))
  const padded = { ...request, headers: { 'x-team-name': 'ants ' } }
  const differs = keepsPaddedMetadata ? [] : difference('gRPC metadata that starts or ends in a space', /SEEN\.bytes$/)
  await same(t, 'a value that ends in a space', (server) => server.grpc(padded), { differs })
}

/** Both leave tracing off, so that neither looks for a collector. */
export async function settings(t, { same }) {
  const [all, one] = ['/v2/trace/setting', '/v2/models/mix/trace/setting']
  const steps = [
    [all],
    [all, { trace_rate: '5', trace_count: '7' }],
    [one],
    [one, { trace_rate: '9', trace_level: ['OFF'] }],
    [all],
    [one, { trace_rate: null }],
    [all, { trace_rate: 'often' }, { fails }],
    [all, { trace_level: ['LOUD'] }, badSetting(200)],
    [all, { trace_file: 'trace.json' }, { fails }],
    [
      '/v2/models/nothing/trace/setting',
      undefined,
      { fails, differs: statuses('Trace settings of an unknown model', 400, 404) },
    ],
    ['/v2/logging'],
    ['/v2/logging', { log_warning: false, log_format: 'ISO8601' }],
    ['/v2/logging', { log_warning: true, log_format: 'default' }],
    ['/v2/logging', { log_format: 'fancy' }, badSetting(503)],
    ['/v2/logging', { log_info: 'yes' }, badSetting(500)],
    ['/v2/logging', { log_file: 'log.txt' }, { fails }],
  ]
  for (const [path, body, expected] of steps) {
    await same(
      t,
      `${path} ${JSON.stringify(body) ?? ''}`,
      (server) => (body ? server.post(path, body) : server.get(path)),
      expected,
    )
  }
  await same(t, 'TraceSetting', (server) =>
    server.rpc('TraceSetting', { model_name: 'mix', settings: { trace_rate: { value: ['3'] } } }),
  )
  await same(t, 'LogSettings', (server) => server.rpc('LogSettings', { settings: { log_error: { bool_param: true } } }))
}

/** The statistics and metrics that follow show which were hits. */
export async function cache(t, { same }) {
  const lost = difference('Response parameters on a hit', /^body\.parameters\.sequence_/, undefined)
  for (const model of ['cached', 'cached_pipeline']) {
    for (const [first, isHit] of [
      [1, false],
      [1, true],
      [2, false],
      [1, true],
    ]) {
      const differs = isHit && model === 'cached_pipeline' ? lost : []
      await same(
        t,
        `${model}, a ${isHit ? 'hit' : 'miss'}`,
        (server) => server.grpc({ model, inputs: { A: rows(2, first) } }),
        { differs },
      )
    }
  }
}
