import { keyBy } from '../support/client.ts'
import { difference, statuses } from '../support/compare.ts'
import { writeModels } from '../support/configs.ts'
import { chain } from '../support/models.ts'
import { sameInTheEnd } from '../support/statistics.ts'
import { rows } from '../support/tensors.ts'

const fails = true
const REPLACED = {
  differs: difference(
    'A version that a newer one replaced',
    /^models\.inner\/1$/,
    (row) => row.reason === 'unloaded',
    undefined,
  ),
}

export async function modelControl(t, pair, { repository }) {
  const { same } = pair
  const control = (action, name, parameters?) => (server) =>
    server.post(`/v2/repository/models/${name}/${action}`, { parameters })
  const infer = (model) => (server) => server.json({ model, inputs: { A: rows() } })
  const byName = (models) => keyBy(models, ({ name, version }) => `${name}/${version ?? ''}`)
  async function index(label, options?) {
    const http = (server) =>
      server.post('/v2/repository/index').then(({ body, ...rest }) => ({ ...rest, models: byName(body) }))
    const grpc = (server) =>
      server
        .rpc('RepositoryIndex', { ready: true })
        .then(({ body, ...rest }) => ({ ...rest, models: byName(body.models) }))
    await sameInTheEnd(t, pair, `the index ${label}`, http, options)
    await sameInTheEnd(t, pair, `the ready models ${label}`, grpc)
  }

  writeModels(repository, { inner: chain('mix'), outer: chain('inner', 'batched') })
  await index('with models that were never loaded')
  await same(t, 'a model that is not loaded', infer('outer'), { fails })
  await same(t, 'load', control('load', 'outer'))
  await same(t, 'it answers', infer('outer'))
  await index('after a load')

  writeModels(repository, { inner: { ...chain('mix', 'mix'), versions: [2] } })
  await same(t, 'load a new version of a step', (server) => server.rpc('RepositoryModelLoad', { model_name: 'inner' }))
  await same(t, 'the ensemble uses it', infer('outer'))
  await index('after a new version', REPLACED)

  const { body: config } = await pair.triton.get('/v2/models/outer/config')
  await same(
    t,
    'load with a config',
    control('load', 'outer', { config: JSON.stringify({ ...config, max_batch_size: 2 }) }),
  )
  await same(t, 'it has that config', (server) => server.get('/v2/models/outer/config'))
  await same(t, 'load with a bad config', control('load', 'outer', { config: '{' }), {
    fails,
    differs: statuses('A load with a `config` that is not JSON', 500, 400),
  })
  await same(t, 'it still answers', infer('outer'))
  await same(t, 'load an unknown model', control('load', 'nothing'), { fails })
  await same(t, 'unload an unknown model', control('unload', 'nothing'))

  await same(t, 'unload a step', (server) => server.rpc('RepositoryModelUnload', { model_name: 'inner' }))
  await sameInTheEnd(t, pair, 'its ensemble goes too', infer('outer'), {
    fails,
    differs: statuses('A request to an ensemble whose step was unloaded', 404, 503),
  })
  await same(t, 'load the step again', control('load', 'inner'))
  await sameInTheEnd(t, pair, 'its ensemble is back', infer('outer'))
  await same(t, 'unload with dependents', control('unload', 'outer', { unload_dependents: true }))
  await index('after an unload', REPLACED)
  await same(t, 'the server is ready', (server) => server.get('/v2/health/ready'))
}
