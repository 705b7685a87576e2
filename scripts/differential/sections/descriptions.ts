// What the servers say about themselves and their models.
import { pathOf } from '../support/client.ts'
import { statuses } from '../support/compare.ts'

export async function descriptions(t, { same }, { models, seed }) {
  for (const path of ['', '/health/live', '/health/ready'])
    await same(t, `/v2${path}`, (server) => server.get(`/v2${path}`).then(withExtensions))
  for (const method of ['ServerLive', 'ServerReady', 'ServerMetadata'])
    await same(t, method, (server) => server.rpc(method).then(withExtensions))
  await same(t, 'the health service', (server) => server.rpc('Check'))

  const versions = [...Object.keys(models).map((name) => ({ name })), { name: 'mix', version: '1' }]
  for (const { name, version } of versions) {
    const path = pathOf({ model: name, version })
    for (const [route, method] of [
      ['', 'ModelMetadata'],
      ['/config', 'ModelConfig'],
      ['/ready', 'ModelReady'],
    ]) {
      await same(t, path + route, (server) => server.get(path + route), { context: { seed } })
      await same(t, `${method} of ${name}`, (server) => server.rpc(method, { name, version }), { context: { seed } })
    }
  }
}

function withExtensions(answer) {
  const { extensions } = answer.body ?? {}
  if (extensions) answer.body.extensions = Object.fromEntries(extensions.map((name) => [name, true]))
  return answer
}

const NOT_READY = 'Readiness of an unknown model'
const NO_STATISTICS = 'Statistics of an unknown model'
const WHEN_UNKNOWN = {
  '/ready': statuses(NOT_READY, 400, 404),
  '/stats': statuses(NO_STATISTICS, 400, 404),
  ModelReady: statuses(NOT_READY, 'OK', 'NOT_FOUND'),
  ModelStatistics: statuses(NO_STATISTICS, 'INVALID_ARGUMENT', 'NOT_FOUND'),
}

export async function unknownModels(t, { same }) {
  for (const [name, version] of [['nothing'], ['mix', '3'], ['mix', '0'], ['mix', 'x']]) {
    const path = pathOf({ model: name, version })
    const expected = (call) => {
      if (version === 'x') return { fails: true }
      return call === 'ModelReady' && version ? {} : { fails: true, differs: WHEN_UNKNOWN[call] }
    }
    for (const route of ['', '/config', '/ready', '/stats']) {
      await same(t, path + route, (server) => server.get(path + route), expected(route))
    }
    for (const method of ['ModelMetadata', 'ModelConfig', 'ModelReady', 'ModelStatistics']) {
      await same(t, `${method} of ${path}`, (server) => server.rpc(method, { name, version }), expected(method))
    }
  }
}
