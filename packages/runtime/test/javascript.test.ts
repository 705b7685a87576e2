import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { ensemble, gate, javascript, row, serve, step, tensor, until, values } from './support.ts'

t.test('each kind of module loads, and may import packages', async (t) => {
  const typed = javascript(
    `import { twice } from './helper.ts'
     enum Sign { Plus = 1 }
     export default { execute: ({ inputs }: any) => ({ Y: { shape: [1, 1], data: [twice(inputs.X.data[0]) * Sign.Plus] } }) }`,
    {},
    'model.ts',
  )
  typed.files['1/helper.ts'] = 'export const twice = (value: number): number => value * 2'
  const packaged = javascript(`import twice from 'twice'
    export const execute = async ({ inputs }) => ({ Y: { shape: [1, 1], data: inputs.X.data.map(twice) } })`)
  packaged.files['node_modules/twice/index.js'] = 'module.exports = (value) => value * 2'
  const body = '({ inputs }) => ({ Y: { shape: [1, 1], data: [inputs.X.data[0] * 2] } })'
  const models = {
    typed,
    packaged,
    common: javascript(`module.exports = { execute: ${body} }`, {}, 'model.js'),
    modern: javascript(`export const execute = ${body}`, {}, 'model.js'),
  }
  const { infer } = await serve(t, models)
  for (const name of Object.keys(models)) t.same(values(await infer(name, { X: row(21) })), [42], name)
})

t.test('the lifecycle, the context and the request', async (t) => {
  const source = `
    import { writeFileSync } from 'node:fs'
    let context
    export async function initialize(given) { context = given }
    export function execute({ id, parameters, requestedOutputs }) {
      console.warn('seen', id)
      const { name, version, instanceName, device, config } = context
      const facts = { name, version, instanceName, device, own: context.parameters, batch: config.max_batch_size, parameters, requestedOutputs }
      return { Y: { shape: [1, 1], data: [JSON.stringify(facts)] } }
    }
    export const finalize = () => writeFileSync(context.directory + '/finalized', '')`
  const spec = { outputs: [tensor('Y', 'BYTES')] }
  const model = javascript(source, { ...spec, extra: 'parameters { key: "mode" value { string_value: "quick" } }' })
  const { runtime, infer, log, modelRepository } = await serve(t, {
    m: model,
    e: ensemble([step('m', 'X', 'Y')], spec),
  })
  const result = await infer('e', { X: row(1) }, { id: 'r1', parameters: { top: 3 } })
  t.same(JSON.parse(values(result)[0]), {
    name: 'm',
    version: 1,
    instanceName: 'm_0',
    device: { kind: 'cpu' },
    own: { mode: 'quick' },
    batch: 8,
    parameters: { top: 3 },
    requestedOutputs: ['Y'],
  })
  t.match(log.at(-1), { level: 'warn', model: 'm', message: 'seen r1' })
  // A job that was sent ahead and taken back must not count as still running.
  for (let round = 0; round < 100; round++) await infer('m', { X: row(1) })
  infer('m', { X: row(1) }).cancel()
  t.equal(await runtime.close(), true)
  t.ok(existsSync(join(modelRepository, 'm/1/finalized')))
})

t.test('a model that throws, or answers badly, fails only that request', async (t) => {
  const source = `export function execute({ inputs: { X } }) {
    return [
      () => ({ Y: X }),
      () => { throw new TypeError('a bug') },
      () => Promise.reject(Object.assign(new Error('your fault'), { code: 'INVALID_ARG' })),
      () => { throw null },
      () => undefined,
      () => ({ Z: X }),
      () => ({ Y: { shape: [1, 1], data: new Int32Array(1) } }),
      () => ({ Y: { shape: [1, 2], data: [1, 2] } }),
    ][X.data[0]]()
  }`
  const extra = 'dynamic_batching { max_queue_delay_microseconds: 60000000 }'
  const { infer, statistics, log } = await serve(t, { m: javascript(source, { extra }) })
  const answers = [0, 1, 2, 3, 4, 5, 6, 7].map((x) =>
    infer('m', { X: row(x) }).then(values, ({ code, message }) => `${code} ${message}`),
  )
  t.match(await Promise.all(answers), [
    [0],
    "INTERNAL model 'm' failed: a bug",
    "INVALID_ARG model 'm' failed: your fault",
    "INTERNAL model 'm' failed: null",
    /INTERNAL .*undefined is not an object of outputs/,
    /INTERNAL .*'Z' is not an output/,
    /INTERNAL .*takes a Float32Array, not a Int32Array/,
    /INTERNAL .*the shape \[1,2\]/,
  ])
  t.equal(statistics('m').execution_count, 1)
  t.match(log.find(({ level }) => level === 'error').message, /TypeError: a bug\n.*model\.mjs/)
})

t.test('a model that changes or keeps a tensor affects no other reader', async (t) => {
  const held = gate(t)
  const vandal = `const kept = [], output = new Float32Array(1)
    export function execute({ inputs: { X } }) {
      kept.push(X.data)
      output[0] = X.data[0]
      for (const data of kept) new Uint8Array(data.buffer).fill(255)
      return { Y: { shape: [1, 1], data: output } }
    }`
  const batched = javascript(vandal, {
    extra: 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 60000000 }',
  })
  const { infer, statistics } = await serve(t, {
    vandal: batched,
    held: javascript(held.source),
    e: ensemble([step('vandal', 'X', 'A'), step('held', 'X', 'B')], { outputs: [tensor('A'), tensor('B')] }),
  })
  const answers = [1, 2].map((x) => infer('e', { X: row(x) }))
  await until(() => statistics('vandal').inference_count === 2)
  held.open()
  t.same(
    (await Promise.all(answers)).map((result) => [...values(result, 'A'), ...values(result, 'B')]),
    [
      [1, 1],
      [2, 2],
    ],
  )
})

const MORTAL = `
  import { existsSync } from 'node:fs'
  export function initialize({ directory }) { if (existsSync(directory + '/broken')) throw new Error('broken') }
  export function execute({ inputs: { X } }) {
    if (X.data[0] === -1) process.exit(7)
    if (X.data[0] === -2) return new Promise(() => setTimeout(() => { throw new Error('late') }))
    return { Y: X }
  }`

t.test('a worker that dies fails only what it was running, and is replaced', async (t) => {
  const { runtime, infer, log } = await serve(t, { m: javascript(MORTAL), e: ensemble([step('m', 'X', 'Y')]) })
  // Once it has proved cheap, the requests behind the fatal one are lined up on the same worker.
  for (let round = 0; round < 100; round++) await infer('m', { X: row(0) })
  for (const [poison, cause] of [
    [-1, 'it exited with code 7'],
    [-2, 'it threw an uncaught error. The last of its output:\nlate'],
  ]) {
    const answers = [1, poison, 2, 3].map((x) => infer('e', { X: row(x) }).then(values, ({ message }) => message))
    t.same(await Promise.all(answers), [
      [1],
      `in ensemble 'e', step 1 ('m'): the worker that ran model 'm' died: ${cause}`,
      [2],
      [3],
    ])
  }
  t.match(runtime.workers(), [{ state: 'idle', restarts: 2 }])
  t.equal(log.filter(({ message }) => /worker \d+ on cpu died/.test(message)).length, 2)
})

t.test('while no replacement can start, requests fail and do not hang', async (t) => {
  const { runtime, infer, modelRepository } = await serve(t, {
    m: javascript(MORTAL),
    e: ensemble([step('m', 'X', 'Y')]),
  })
  const marker = join(modelRepository, 'm/1/broken')
  writeFileSync(marker, '')
  const [, queued] = [infer('m', { X: row(-1) }), infer('m', { X: row(1) })]
  await t.rejects(queued, { code: 'UNAVAILABLE', message: /model 'm' has no live instance: .*broken/ })
  t.same(await Promise.all([runtime.model('m').isReady(), runtime.model('e').isReady(), runtime.allModelsReady()]), [
    false,
    false,
    false,
  ])
  rmSync(marker)
  await until(() => runtime.allModelsReady())
  t.same(values(await infer('e', { X: row(1) })), [1])
})

t.test('so do they when each replacement dies before it gets to a job', async (t) => {
  const source = `import { existsSync } from 'node:fs'
    export function initialize({ directory }) { if (existsSync(directory + '/broken')) Promise.reject(new Error('no await')) }
    export const execute = () => process.exit(1)`
  const { infer, modelRepository } = await serve(t, { m: javascript(source) })
  writeFileSync(join(modelRepository, 'm/1/broken'), '')
  const [, queued] = [infer('m', { X: row(1) }), infer('m', { X: row(1) })]
  await t.rejects(queued, /no await/)
})

t.test('closing ends a model that never returns', async (t) => {
  const source = `import { writeFileSync } from 'node:fs'
    export function execute() { writeFileSync(new URL('started', import.meta.url), 'yes'); for (;;); }`
  const { runtime, infer, modelRepository } = await serve(t, { m: javascript(source) })
  const stuck = infer('m', { X: row(1) })
  const marker = join(modelRepository, 'm/1/started')
  await until(() => existsSync(marker) && readFileSync(marker, 'utf8') === 'yes')
  t.equal(await runtime.close(0), false)
  await t.rejects(stuck, { code: 'CANCELLED' })
})
