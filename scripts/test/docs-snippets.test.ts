// Runs the manual's configs, models and programs. A case takes its block by some words in it, and none may be left over.
import { Consort } from 'consort'
import t from 'tap'
import { startServer } from '../../packages/cli/test/support.ts'
import { python, recordingLog, repository } from '../../packages/runtime/test/support.ts'
import { PYTHON } from '../python.ts'
import { BLOCKS, takeFrom } from './docs-snippets/blocks.ts'
import { runCheck } from './docs-snippets/check.ts'
import { callConfigs, configModels, FAR_MODELS } from './docs-snippets/configs.ts'
import { checkFragments } from './docs-snippets/fragments.ts'
import { EMBEDDED, runClients, runEmbedded, runUnitTest } from './docs-snippets/programs.ts'
import { callScripts, SCRIPT_MODELS } from './docs-snippets/scripts.ts'
import { linkExamples } from './support.ts'

/** Commands and what they print are not this file's. Any other language is, even one that no page has yet. */
const OTHER_LANGUAGES = ['', 'text', 'sh', 'console']

/** Blocks that have no case here, and why. */
const ELSEWHERE = [
  { page: 'fan-out', start: 'name: ', why: 'pipelines-manual.test.ts of the runtime loads and calls them' },
  { page: 'streams', start: 'name: ', why: 'pipelines-manual.test.ts of the runtime loads and calls them' },
  { page: 'examples', start: 'import OpenAI', why: 'examples-search.test.ts runs it' },
  { page: 'forests', start: '', why: 'fil.test.ts and scikit-learn.test.ts of the runtime run them' },
  { page: 'tensorflow', start: '', why: 'tensorflow.test.ts of the runtime runs them' },
  { page: 'first-pipeline', start: '', why: 'docs-commands.test.ts follows the page from top to bottom' },
  { page: 'python-backends', start: '', why: 'python-based-backends.test.ts of the runtime serves it' },
  { page: 'openai', start: '', why: 'openai-python.test.ts of the server runs them' },
  { page: 'language-models', start: '', why: 'llama.test.ts of the runtime serves it' },
  { page: 'pytorch', start: '', why: 'pytorch.test.ts of the runtime exports and serves it' },
  { page: 'debugging', start: '{\n  "inputs"', why: 'gpu-explain.test.ts of the runtime compares a step with it' },
  { page: 'python', start: 'import torch', why: 'it needs PyTorch and a GPU' },
]

const EXAMPLES = [
  ...EMBEDDED,
  ...['ensemble_add_sub', 'adder', 'subtractor', 'image_classifier_ensemble', 'feature_extractor', 'classifier'],
  ...['label_router', 'quick_label', 'careful_label', 'thumbnail', 'small_resnet', 'best_label', 'image_decoder'],
]

const COUNTING = `import triton_python_backend_utils as pb_utils
class TritonPythonModel:
${takeFrom('metrics')('python').replace(/^/gm, '    ')}
    def execute(self, requests):
        self.tokens.increment(3)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", one.inputs()[0].as_numpy())]) for one in requests]
`

// The server has the examples that clients call. It is also the far side for the runtime that has the manual's models.
const served = linkExamples(repository(t, { ...FAR_MODELS, counting: python(COUNTING) }), EXAMPLES)
const server = await startServer(t, served, ['--python', PYTHON, '--debug-tensors', '--allow-client-shm=true'])
const portOf = async (service) => (await server.logged(new RegExp(`Started ${service}`))).port
const ports = { http: server.port, grpc: await portOf('GRPC'), metrics: await portOf('Metrics') }

await t.test('whole models', async (t) => {
  const log = recordingLog()
  const modelRepository = repository(t, { ...configModels(ports), ...SCRIPT_MODELS })
  const consort = await Consort.open({ modelRepository, python: PYTHON, log })
  t.teardown(() => consort.close())
  await t.test('configs', (t) => callConfigs(t, consort))
  await t.test('scripts', (t) => callScripts(t, consort))
  t.same(
    log.lines.filter(({ level }) => level === 'warn' || level === 'error'),
    [],
  )
})

await t.test('a custom metric', async (t) => {
  t.equal(await server.infer('counting', 1), 1)
  const metrics = await fetch(`http://127.0.0.1:${ports.metrics}/metrics`)
  t.match(await metrics.text(), /^tokens_total\{model="counting"\} 3$/m)
})

await t.test('parts of configs', checkFragments)
await t.test('clients', (t) => runClients(t, ports))
await t.test('embedding', runEmbedded)
await t.test("a Python model's unit test", runUnitTest)
await t.test('consort check', runCheck)

await t.test('every block has a case, or a reason to have none', async (t) => {
  const isExcused = ({ page, code }) => ELSEWHERE.some((one) => one.page === page && code.startsWith(one.start))
  const left = BLOCKS.filter(
    (block) => !block.isTaken && !OTHER_LANGUAGES.includes(block.language) && !isExcused(block),
  )
  t.same(
    left.map(({ page, language, code }) => `${page}.md, ${language}: ${code.slice(0, 60)}`),
    [],
  )
})
