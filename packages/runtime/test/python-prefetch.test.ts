// Quick Python jobs are sent ahead. A caller must not be able to tell.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { script } from './python-support.ts'
import { row, serve, values } from './support.ts'

const [SLOW, FATAL] = [-1, -2]

const setup = `self.go = args["model_repository"] + "/go"
  | self.runs = open(args["model_repository"] + "/runs", "ab", 0)`
const body = `if x[0, 0]: self.runs.write(b"%d " % x[0, 0])
  | while x[0, 0] == ${SLOW} and not os.path.exists(self.go): time.sleep(0.002)
  | if x[0, 0] == ${FATAL}: os.kill(os.getpid(), signal.SIGKILL)
  | return x`

const { infer, modelRepository } = await serve(t, { m: script(body, { setup }) })

/** Sends them in one turn, to a model that has proved cheap. */
async function lineUp(...xs) {
  for (let round = 0; round < 200; round++) await infer('m', { X: row(0) })
  writeFileSync(join(modelRepository, 'm/runs'), '')
  return xs.map((x) => infer('m', { X: row(x) }).then(values, ({ code }) => code))
}

const runs = () => readFileSync(join(modelRepository, 'm/runs'), 'utf8').trim()

t.test('a finished result does not wait for the slow job after it', async (t) => {
  const answers = await lineUp(1, 2, SLOW, 3)
  t.same(await Promise.all(answers.slice(0, 2)), [[1], [2]])
  writeFileSync(join(modelRepository, 'm/go'), '')
  t.same(await Promise.all(answers), [[1], [2], [SLOW], [3]])
  t.equal(runs(), `1 2 ${SLOW} 3`)
})

t.test('a death loses no finished result, and runs nothing twice', async (t) => {
  t.same(await Promise.all(await lineUp(1, 2, FATAL, 3)), [[1], [2], 'INTERNAL', [3]])
  t.equal(runs(), `1 2 ${FATAL} 3`)
})
