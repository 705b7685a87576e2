// The real command with every guard on.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { get } from 'node:http'
import { join } from 'node:path'
import { connect } from 'node:tls'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { Client } from '@consort/client'
import { Command } from 'commander'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { javascript, python, repository, tensor } from '../../runtime/test/support.ts'
import { certify } from '../../server/test/certificates.ts'
import { addServeFlags, flagWarnings } from '../dist/flags/index.js'
import { grpcTlsFiles, tlsFiles } from '../dist/flags/tls.js'
import { COMMAND, FREE_PORTS, launch, startServer } from './support.ts'

const run = promisify(execFile)
const folder = repository(t)
const ca = certify(folder, 'ca')
const me = certify(folder, 'client', ca)

/** As Kubernetes does it: a new folder, and one link swapped. */
function mount(name, keys) {
  mkdirSync(join(folder, name))
  const made = certify(join(folder, name), 'tls', ca)
  writeFileSync(join(folder, name, 'keys'), keys)
  symlinkSync(name, join(folder, 'next'))
  renameSync(join(folder, 'next'), join(folder, 'data'))
  return made
}
mount('first', 'hush-user\n')

/** Each gives all that it knows of its environment and its request. */
const spec = { outputs: [tensor('Y', 'BYTES')] }
const models = repository(t, {
  spy: javascript(
    `export const execute = ({ parameters }) => ({ Y: { shape: [1, 1], data: [JSON.stringify([process.env, parameters])] } })`,
    spec,
  ),
  python_spy: python(
    `import os
import numpy as np
import triton_python_backend_utils as pb_utils
class TritonPythonModel:
    def execute(self, requests):
        seen = np.array([[str(os.environ)]], dtype=object)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", seen)]) for _ in requests]
`,
    spec,
  ),
})
const flags = [
  ...[
    '--tls-cert',
    join(folder, 'data/tls.crt'),
    '--tls-key',
    join(folder, 'data/tls.key'),
    '--tls-client-ca',
    ca.certPath,
  ],
  ...['--api-keys-file', join(folder, 'data/keys'), '--python', PYTHON, '--log-verbose=1'],
  ...['--http-restricted-api', '--grpc-restricted-protocol'].map(
    (flag) => `${flag}=trace,model-repository:Repo-Key=hush=1`,
  ),
  ...['--http-header-forward-pattern=.', '--grpc-header-forward-pattern=.'],
]
const env = {
  ...process.env,
  CONSORT_API_KEYS: 'hush-a,hush-b',
  CONSORT_ADMIN_KEYS: 'hush-admin',
  SEEN: 'in plain sight',
}
const server = await startServer(t, models, flags, { env })
const portOf = async (name) => (await server.logged(new RegExp(`Started ${name}`))).port

t.test("Triton's clients are served, and no key reaches a model", async (t) => {
  const script = fileURLToPath(new URL('guarded_client.py', import.meta.url))
  const addresses = [`localhost:${server.port}`, `localhost:${await portOf('GRPC')}`]
  const { stdout } = await run(PYTHON, ['-B', script, ...addresses, ca.certPath, me.certPath, me.keyPath])
  t.match(JSON.parse(stdout), {
    http: [true, '401', /in plain sight.*"host"/is, '403', '403', true],
    grpc: [true, 'UNAUTHENTICATED', /in plain sight.*user-agent/s, 'PERMISSION_DENIED', 'UNAVAILABLE', true],
    nameless: 'UNAVAILABLE',
  })
  t.notOk(stdout.includes('hush'))
})

t.test('infer takes a key and certificates', async (t) => {
  const tls = ['--tls-ca', ca.certPath, '--tls-cert', me.certPath, '--tls-key', me.keyPath]
  const args = [COMMAND, 'infer', 'python_spy', '--random', '--json', '--url', `127.0.0.1:${server.port}`, ...tls]
  const { stdout } = await run(process.execPath, args, { env: { ...process.env, CONSORT_API_KEY: 'hush-b' } })
  t.same([stdout.includes('in plain sight'), stdout.includes('hush')], [true, false])
})

t.test('the metrics port answers probes that have nothing to show, but no web page', async (t) => {
  const port = await portOf('Metrics')
  const status = async (path, headers = {}) =>
    (await once(get({ host: '127.0.0.1', port, path, headers, agent: false }), 'response'))[0].resume().statusCode
  for (const path of ['/metrics', '/v2/health/live', '/v2/health/ready']) t.equal(await status(path), 200, path)
  t.equal(await status('/v2'), 404)
  t.equal(await status('/metrics', { host: 'rebound.example.com' }), 403)
  t.equal(await status('/metrics', { origin: 'null' }), 403)
})

t.test('a new certificate and new keys are taken up, on open connections too', async (t) => {
  const tls = { ...me, ca: ca.cert }
  const [before, after] = ['hush-user', 'hush-next'].map(
    (key) => new Client(`https://127.0.0.1:${server.port}`, { tls, headers: { authorization: `Bearer ${key}` } }),
  )
  t.teardown(() => Promise.all([before.close(), after.close()]))
  await t.resolves(before.infer('spy', { X: { shape: [1, 1], data: Float32Array.of(1) } }))
  await t.rejects(after.serverMetadata(), { message: /key is not valid/ })

  const { cert } = mount('second', 'hush-next\n')
  await Promise.all([server.logged(/read --api-keys-file again/), server.logged(/read --tls-cert.* again/)])
  await t.rejects(before.serverMetadata(), { message: /key is not valid/ })
  await t.resolves(after.serverMetadata())
  for (const port of [server.port, await portOf('GRPC')]) {
    const socket = connect({ ...tls, host: '127.0.0.1', port })
    await once(socket, 'secureConnect')
    t.equal(socket.getPeerX509Certificate().toString(), String(cert))
    socket.destroy()
  }
  t.notOk(server.lines.join().includes('hush'))
})

t.test('keys may come from a pipe', async (t) => {
  const path = join(folder, 'pipe')
  await run('mkfifo', [path])
  const [piped] = await Promise.all([
    startServer(t, models, ['--python', PYTHON, '--api-keys-file', path]),
    writeFile(path, 'piped'),
  ])
  t.equal((await fetch(`${piped.url}/v2`, { headers: { authorization: 'Bearer piped' } })).status, 200)
})

t.test('a key file with no key stops the server', async (t) => {
  writeFileSync(join(folder, 'empty'), '')
  const stopped = launch(t, ['--model-repository', models, ...FREE_PORTS, '--admin-keys-file', join(folder, 'empty')])
  t.equal(await stopped.status, 1)
  t.match(stopped.log(), [{ msg: 'the file of --admin-keys-file holds no key' }])
})

t.test('flags', async (t) => {
  const command = () => addServeFlags(new Command().exitOverride().configureOutput({ writeErr() {} }))
  const parse = (text) => command().parse(text.split(' '), { from: 'user' }).opts()
  for (const value of ['hush', 'health:hush', 'hush:a=hush', 'health,health:a=hush', ':a=hush', 'health:=hush']) {
    t.throws(
      () => parse(`--http-restricted-api=${value}`),
      { message: /^error: --http-restricted-api (?!.*hush)/ },
      value,
    )
  }
  t.same(parse('--cors-origin=HTTPS://A.example:443/,* --cors-origin=app://x').corsOrigin, [
    'https://a.example',
    '*',
    'app://x',
  ])
  for (const flag of ['--cors-origin=null', '--cors-origin=https://a/b', '--allowed-hosts=a.example:80']) {
    t.throws(() => parse(flag), { message: /Use/ }, flag)
  }

  const paths = (text) => Object.values(grpcTlsFiles(parse(text))).map((file) => file?.path)
  const triton = '--grpc-server-cert=c --grpc-server-key=k --grpc-root-cert=r'
  t.same(paths(`${triton} --grpc-use-ssl=1`), ['c', 'k', undefined])
  t.same(paths(`${triton} --grpc-use-ssl-mutual=1`), ['c', 'k', 'r'])
  t.same(paths(`${triton} --grpc-use-ssl=1 --tls-cert=a --tls-key=b --tls-client-ca=all`), ['c', 'k', 'all'])
  t.throws(() => paths('--grpc-use-ssl-mutual=1 --tls-cert=a --tls-key=b'), { message: /needs --grpc-root-cert/ })
  t.throws(() => tlsFiles(parse('--tls-client-ca=a')), { message: /needs both --tls-cert and --tls-key/ })
  t.equal(flagWarnings(parse(triton)).length, 2)
})
