import { execFileSync, spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { standInDriver } from './gpu-stand-in/index.ts'
import { FREE_PORTS, launch } from '../../packages/cli/test/support.ts'
import { javascript, repository, until } from '../../packages/runtime/test/support.ts'
import { PYTHON } from '../python.ts'
import { fromRoot } from './support.ts'

const FOLDER = fromRoot('scripts/deploy')
const read = (file) => readFileSync(join(FOLDER, file), 'utf8')
const FILES = readdirSync(FOLDER, { recursive: true }).filter((file) => file.endsWith('.yaml'))
const TO_JSON =
  'import json, sys, yaml; print(json.dumps({f: list(yaml.safe_load_all(open(f))) for f in sys.argv[1:]}))'
const DOCUMENTS = JSON.parse(execFileSync(PYTHON, ['-c', TO_JSON, ...FILES], { cwd: FOLDER }))
const manifest = (file) => DOCUMENTS[file][0]

const BASE = manifest('kubernetes/base/deployment.yaml').spec.template.spec
const GPU = manifest('kubernetes/gpu/deployment.yaml').spec.template.spec
const KSERVE = {
  ...manifest('kserve/serving-runtime.yaml').spec,
  ...manifest('kserve/inference-service.yaml').spec.predictor,
}
const PODS = {
  base: BASE,
  gpu: { ...BASE, ...GPU, containers: [{ ...BASE.containers[0], ...GPU.containers[0] }] },
  kserve: KSERVE,
}

const MODELS = { stuck: javascript('export const execute = () => new Promise(() => {})') }
const KEY = 'a-key-that-is-long-enough-for-inference'
const valueOf = (args, flag) => args.find((arg) => arg.startsWith(`${flag}=`))?.slice(flag.length + 1)

/** Runs a container's arguments on loopback, with its paths in a temporary folder. `urls` is by the container's ports. */
async function run(t, args, variables = {}) {
  const folder = repository(t, MODELS)
  writeFileSync(join(folder, 'api-keys'), KEY)
  writeFileSync(join(folder, 'admin-keys'), 'a-key-that-is-long-enough-for-administration')
  const local = args.map((arg) => arg.replace(/=(\/mnt)?\/models$|=\/etc\/consort\/keys/, `=${folder}`))
  const server = launch(t, [...local, ...FREE_PORTS, '--host=127.0.0.1'], { env: { ...process.env, ...variables } })
  const urlOf = async (name) => `http://127.0.0.1:${(await server.logged(new RegExp(`Started ${name}`))).port}`
  const urls = { [valueOf(args, '--http-port') ?? 8000]: await urlOf('HTTP'), 8002: await urlOf('Metrics') }
  return { ...server, urls }
}

t.test('kubernetes-validate passes the manifests, and finds planted mistakes', async (t) => {
  const files = FILES.filter((file) => file.startsWith('kubernetes/') && !file.endsWith('kustomization.yaml'))
  const planted = Object.entries({
    'misspelt.yaml': ['base/deployment.yaml', 'readinessProbe', 'readynessProbe'],
    'mistyped.yaml': ['base/autoscaler.yaml', 'maxReplicas: 10', 'maxReplicas: ten'],
  })
  const folder = repository(t)
  for (const [name, [file, right, wrong]] of planted)
    writeFileSync(join(folder, name), read(`kubernetes/${file}`).replace(right, wrong))
  const args = ['--strict', ...files, ...planted.map(([name]) => join(folder, name))]
  const { stdout, status } = spawnSync(join(dirname(PYTHON), 'kubernetes-validate'), args, {
    cwd: FOLDER,
    encoding: 'utf8',
  })
  // It only warns of a kind that it does not know, so each resource must be seen to pass.
  const passed = [...stdout.matchAll(/INFO (\S+) passed/g)].map(([, file]) => file)
  t.same(
    passed,
    files.flatMap((file) => DOCUMENTS[file].map(() => file)),
    stdout.match(/^.*(WARN|ERROR).*/m)?.[0],
  )
  t.match(stdout, /ERROR .*misspelt.*readynessProbe/)
  t.match(stdout, /ERROR .*mistyped.*'ten'/)
  t.not(status, 0)
})

t.test('each kustomization uses every file of its folder', async (t) => {
  for (const name of readdirSync(join(FOLDER, 'kubernetes'))) {
    const { resources, patches = [], configMapGenerator = [] } = manifest(`kubernetes/${name}/kustomization.yaml`)
    const used = [...resources, ...patches.map(({ path }) => path), ...configMapGenerator.flatMap(({ files }) => files)]
    const own = ['kustomization.yaml', ...used.filter((path) => path !== '../base')]
    t.same(own.sort(), readdirSync(join(FOLDER, 'kubernetes', name)).sort())
  }
  t.same(
    GPU.containers[0].args,
    [...BASE.containers[0].args, '--gpus=0', '--strict-devices'],
    'a patch replaces the whole list',
  )
})

for (const [name, { containers, terminationGracePeriodSeconds }] of Object.entries(PODS)) {
  const [{ args, ports = [], startupProbe, readinessProbe, livenessProbe }] = containers

  t.test(`the ${name} pod's arguments start a server, whose probes follow its drain`, async (t) => {
    const server = await run(t, args, name === 'gpu' ? standInDriver(t) : {})
    const probe = async ({ httpGet: { port, path } }) =>
      (await fetch(server.urls[ports.find(({ name }) => name === port)?.containerPort ?? port] + path)).ok
    const probeAll = () => Promise.all([startupProbe, readinessProbe, livenessProbe].map(probe))
    t.same(await probeAll(), [true, true, true])
    server.child.kill('SIGTERM')
    await server.logged(/draining/)
    t.same(await probeAll(), [true, false, true])

    const times = ['--drain-secs', '--drain-sequences-secs', '--exit-timeout-secs'].map((flag) =>
      Number(valueOf(args, flag)),
    )
    t.ok(
      terminationGracePeriodSeconds > times.reduce((sum, secs) => sum + secs, 15),
      'the grace period covers every phase',
    )
  })
}

t.test('the gpu pod does not start with no GPU, though no model asks for one', async (t) => {
  await t.rejects(run(t, GPU.containers[0].args, standInDriver(t, { init: 100 })), /this machine has no GPU/)
})

t.test('the proxy remembers a replica for its whole grace period', async (t) => {
  t.match(read('kubernetes/proxy/haproxy.cfg'), `hold obsolete ${BASE.terminationGracePeriodSeconds}s`)
})

t.test("the autoscaler's series counts the requests that wait, and inference takes the Secret's key", async (t) => {
  const [{ seriesQuery, name }] = manifest('prometheus-adapter.yaml').rules.custom
  t.equal(manifest('kubernetes/base/autoscaler.yaml').spec.metrics[0].pods.metric.name, name.as)
  const { urls } = await run(t, BASE.containers[0].args)
  const series = new RegExp(`^${seriesQuery.split('{')[0]}\\{.*\\} (\\d+)$`, 'm')
  const depth = async () => series.exec(await (await fetch(`${urls[8002]}/metrics`)).text())?.[1]
  t.equal(await depth(), '0')

  const body = JSON.stringify({ inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }] })
  const infer = (headers) => fetch(`${urls[8000]}/v2/models/stuck/infer`, { method: 'POST', body, headers })
  t.equal((await infer({})).status, 401)
  for (let count = 0; count < 6; count++) infer({ authorization: `Bearer ${KEY}` }).catch(() => {})
  await t.resolves(
    until(async () => (await depth()) === '5'),
    'one runs and five wait',
  )
})

t.test("the Dockerfile's command lines are accepted", async (t) => {
  const dockerfile = read('Dockerfile')
  const commands = new Set(dockerfile.match(/(?<=^CMD ).*/gm))
  t.equal(commands.size, 1)
  for (const command of commands)
    t.ok((await fetch(`${(await run(t, JSON.parse(command))).urls[8000]}/v2/health/ready`)).ok)
  const installs = dockerfile.match(/(?<=^RUN \S*\/consort ).*/gm)
  t.same(
    installs.map((line) => line.split(' ')[0]),
    ['install-llama', 'install-cuda', 'install-llama'],
  )
  for (const subcommand of installs) {
    const help = execFileSync(process.execPath, [fromRoot('dist/lib/cli.js'), ...subcommand.split(' '), '--help'])
    t.match(String(help), `Usage: consort ${subcommand.split(' ')[0]}`)
  }
  t.same(dockerfile.match(/(?<=^USER )\d+/gm).map(Number), [BASE.securityContext.runAsUser])
})
