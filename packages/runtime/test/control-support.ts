import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { javascript, python, row, serve, until, values } from './support.ts'

export const adding = (amount) =>
  `export const execute = ({ inputs: { X } }) => ({ Y: { shape: X.shape, data: X.data.map((x) => x + ${amount}) } })`
export const adder = (amount, spec = {}) => javascript(adding(amount), spec)

/** `initialize` and `execute` are single lines, and the second sets `y` from `x`. */
export const script = ({ head = '', initialize = 'pass', execute = 'y = x' }) =>
  python(`import triton_python_backend_utils as pb
${head}
class TritonPythonModel:
    def initialize(self, args):
        ${initialize}
    def execute(self, requests):
        x = requests[0].inputs()[0].as_numpy()
        ${execute}
        return [pb.InferenceResponse([pb.Tensor("Y", y)])]
`)

export const EXPLICIT = { modelControlMode: 'explicit', loadModels: ['*'] }
export const POLL = { modelControlMode: 'poll', repositoryPollMs: 20 }

export async function controlled(t, models, options) {
  const served = await serve(t, models, options)
  const { runtime, infer, modelRepository } = served
  const ask = async (name, x = 0, more = {}) => values(await infer(name, { X: row(x) }, more))[0]
  const rows = async (name) => (await runtime.control.index()).filter((row) => row.name === name)
  return {
    ...served,
    control: runtime.control,
    ask,
    rows,
    gives: (name, y) => until(async () => (await ask(name).catch(() => {})) === y, `${name} to give ${y}`),
    says: (name, reason) => until(async () => reason.test((await rows(name))[0]?.reason), `${name} to say ${reason}`),
    loads: (name) => served.log.filter(({ message }) => message === `successfully loaded '${name}'`).length,
    write(path, content) {
      const file = join(modelRepository, path)
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, content)
    },
  }
}
