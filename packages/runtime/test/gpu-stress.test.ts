// Random pipelines on two GPUs, under cancellations and the deaths of processes. SEED picks another run.
import { join } from 'node:path'
import t from 'tap'
import { oneOf, seeded } from '../../../scripts/chance.ts'
import { SOURCES } from '../../../scripts/test/gpu-stand-in/build.ts'
import { add, ANY, times } from './gpu-models.ts'
import { needsGpus, ON_CPU, onGpu, serveOnGpus } from './gpu-support.ts'
import { parameters } from './python-support.ts'
import { ensemble, pipe, python, step, tensor, until, values } from './support.ts'

const SEED = Number(process.env.SEED ?? 1)
const [CLIENTS, ROUNDS, REQUESTS_PER_ROUND] = [8, 4, 120]
const BATCHING = 'dynamic_batching { max_queue_delay_microseconds: 200 }'
/** A Python process can touch a dead host's memory before the server has seen the death, and then its batch fails. */
const DEATH = /lost when the host|killed by SIGKILL|spoiled|ILLEGAL_ADDRESS|INVALID_HANDLE|'python': the batch that/

const isServing = ({ state }) => state === 'idle' || state === 'busy'

/** `body` gives Y from the tensor `x`. */
const script = (body, extra = '') =>
  python(
    `
import sys
sys.path.append(${JSON.stringify(join(SOURCES, 'python'))})
import gpu_array, triton_python_backend_utils as pb

def one(x):
    ${body}
    return pb.InferenceResponse([pb.Tensor.from_dlpack("Y", y)])

class TritonPythonModel:
    def execute(self, requests):
        return [one(request.inputs()[0]) for request in requests]
`,
    { ...ANY, extra: `${parameters({ FORCE_CPU_ONLY_INPUT_TENSORS: 'no' })} ${extra}` },
  )

/** Each adds 1. */
const STEPS = {
  first: add(1, `${onGpu(0, 2)} ${BATCHING}`, ANY),
  second: add(1, onGpu(1), ANY),
  either: add(1, `${onGpu([0, 1])} ${BATCHING}`, ANY),
  graphs: add(1, `${onGpu(0)} ${BATCHING} optimization { cuda { graphs: true } }`, ANY),
  cpu: add(1, ON_CPU, ANY),
  python: script('y = (gpu_array.from_numpy(x.as_numpy()) if x.is_cpu() else gpu_array.from_dlpack(x)) + 1', BATCHING),
  caller: script(`answer = pb.InferenceRequest(model_name="either", inputs=[x]).exec()
    if answer.has_error(): return answer
    y = answer.output_tensors()[0]`),
}

t.test(`every answer is right, and only a death fails a request (seed ${SEED})`, needsGpus(2), async (t) => {
  const pick = seeded(SEED)
  const anyStep = () => oneOf(pick, Object.keys(STEPS))
  const lengths = times(8, () => 2 + pick(4))
  const outputs = [...ANY.outputs, tensor('Z', 'FP32', [-1])]
  // The first step's output has a second reader.
  const pipelines = lengths.map((length, at) => [
    `e${at}`,
    ensemble([...pipe(...times(length, anyStep)), step(anyStep(), 't1', 'Z')], { ...ANY, outputs }),
  ])
  const { infer, runtime } = await serveOnGpus(t, { ...STEPS, ...Object.fromEntries(pipelines) }, { count: 2 })
  const problems = []
  let [sent, answered] = [0, 0]

  async function request(mayFail) {
    const [at, shape, first] = [pick(lengths.length), [1 + pick(3), oneOf(pick, [1, 3, 64, 1000])], 10 * sent++]
    const data = times(shape[0] * shape[1], (index) => first + index)
    const answer = infer(`e${at}`, { X: { shape, data } })
    const isCancelled = pick(8) === 0
    if (isCancelled) setTimeout(answer.cancel, pick(10))
    try {
      const result = await answer
      const isRight = (name, added) => values(result, name).join() === data.map((x) => x + added).join()
      if (isRight('Y', lengths[at]) && isRight('Z', 2)) answered++
      else problems.push(`e${at} gave a wrong answer`)
    } catch ({ code, message }) {
      if (!(isCancelled && code === 'CANCELLED') && !(mayFail && DEATH.test(message))) problems.push(message)
    }
  }
  const load = (mayFail) => {
    const end = sent + REQUESTS_PER_ROUND
    return Promise.all(
      times(CLIENTS, async () => {
        while (sent < end) await request(mayFail)
      }),
    )
  }

  await load(false)
  for (let round = 0; round < ROUNDS; round++) {
    const isVictim = round % 2 ? ({ backend }) => backend === 'python' : ({ device }) => device === `gpu:${round / 2}`
    const killAt = sent + CLIENTS + pick(REQUESTS_PER_ROUND / 2)
    const loaded = load(true)
    await until(() => sent >= killAt && runtime.workers().every(isServing))
    const { id } = oneOf(pick, runtime.workers().filter(isVictim))
    process.kill(id, 'SIGKILL')
    await loaded
    await until(() => runtime.workers().every((worker) => worker.id !== id && isServing(worker)))
  }
  t.same(problems, [])
  t.ok(answered > sent / 2, `${answered} of ${sent} were answered`)
})
