import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from '@consort/runtime'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { PYTHON } from '../../../scripts/python.ts'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { ensemble, pipe, repository, row, serve, tensor, values } from './support.ts'

const SCALE = `
import os
import numpy as np
import triton_python_backend_utils as pb
from helpers import read_number
from . import helpers

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "X", "data_type": "TYPE_FP32", "dims": [1]})
        config.add_output({"name": "Y", "data_type": "TYPE_FP32", "dims": [1]})
        config.set_max_batch_size(8)
        return config

    def initialize(self, args):
        self.factor = read_number(os.path.join(pb.get_model_dir(), "factor"))

    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", r.inputs()[0].as_numpy() * self.factor)]) for r in requests]
`

function backends(t, ...names) {
  const folder = repository(t)
  for (const name of names) addBackend(folder, name)
  return folder
}

function addBackend(folder, name) {
  mkdirSync(join(folder, name))
  writeFileSync(join(folder, name, 'model.py'), SCALE)
  writeFileSync(join(folder, name, 'helpers.py'), 'def read_number(path): return float(open(path).read())')
}

const scale = (factor, config = 'backend: "scale"') => ({ config, files: { '1/factor': String(factor) } })

t.test("a backend's model.py serves each of its models from that model's own files", async (t) => {
  const models = {
    twice: scale(2),
    tenfold: scale(10, 'backend: "scale" runtime: "model.py"'),
    // The backend has the name of a module that it imports.
    thrice: scale(3, 'backend: "numpy"'),
    e: ensemble(pipe('twice', 'tenfold', 'thrice')),
  }
  const backendDirectory = backends(t, 'scale', 'numpy')
  const { infer, runtime, modelRepository } = await serve(t, models, { backendDirectory })
  t.same(values(await infer('e', { X: row(1) })), [60])
  t.match(runtime.model('twice').config.json, { backend: 'scale', max_batch_size: 8 })
  t.match((await inspect({ modelRepository, backendDirectory })).models.get('twice'), { state: 'uncertain' })
  t.match((await inspect({ modelRepository })).models.get('twice'), { state: 'invalid' })
})

t.test('a backend that is added later is found, and a built-in one is never replaced', async (t) => {
  const backendDirectory = backends(t, 'javascript')
  const config = modelConfig({ backend: 'javascript', maxBatchSize: 1, inputs: [tensor('X')], outputs: [tensor('Y')] })
  const own = { config, files: { '1/model.mjs': 'export const execute = ({ inputs }) => ({ Y: inputs.X })' } }
  const options = { backendDirectory, modelControlMode: 'explicit', loadModels: ['own'] }
  const { infer, runtime } = await serve(t, { own, twice: scale(2), typo: scale(2, 'backend: "scael"') }, options)
  t.same(values(await infer('own', { X: row(4) })), [4])
  await t.rejects(runtime.control.load('twice'), /--backend-directory/)
  addBackend(backendDirectory, 'scale')
  await runtime.control.load('twice')
  t.same(values(await infer('twice', { X: row(4) })), [8])
  await t.rejects(runtime.control.load('typo'), /did you mean 'scale'/)
  const upload = { config: '{"backend":"scale"}', files: { '1/factor': Buffer.from('5') }, refusesCode: true }
  await t.rejects(runtime.control.load('sent', upload), /brings a scale model/)
})

t.test('the config in the error for a vllm model loads, once there is a backend of that name', async (t) => {
  const modelRepository = repository(t, { chat: scale(2, 'backend: "vllm"') })
  const [{ message }] = (await inspect({ modelRepository })).models.get('chat').findings
  const models = { chat: scale(2, /config: `(.+)`$/.exec(message)[1]) }
  const { infer } = await serve(t, models, { backendDirectory: backends(t, 'vllm') })
  t.same(values(await infer('chat', { X: row(4) })), [8])
})

t.test("the manual's backend", async (t) => {
  const backendDirectory = backends(t, 'linear')
  writeFileSync(join(backendDirectory, 'linear/model.py'), takeFrom('python-backends')('python'))
  const config = modelConfig({
    backend: 'linear',
    maxBatchSize: 8,
    inputs: [tensor('X', 'FP32', [2])],
    outputs: [tensor('Y')],
  })
  const weights = execFileSync(PYTHON, [
    '-c',
    'import numpy as np, sys; np.save(sys.stdout.buffer, np.float32([[10], [1]]))',
  ])
  const { infer } = await serve(t, { m: { config, files: { '1/weights.npy': weights } } }, { backendDirectory })
  t.same(values(await infer('m', { X: row(4, 2) })), [42])
})

t.test('a missing framework gets the command that installs it, from a load and from a check alike', async (t) => {
  const tensors = { maxBatchSize: 8, inputs: [tensor('input__0')], outputs: [tensor('output__0')] }
  const model = (backend, file) => ({ config: modelConfig({ backend, ...tensors }), files: { [`1/${file}`]: '' } })
  const models = {
    torch: model('pytorch', 'model.pt'),
    tensorflow: model('tensorflow', 'model.savedmodel/saved_model.pb'),
    xgboost: model('fil', 'xgboost.json'),
    lightgbm: model('fil', 'model.txt'),
  }
  const { log, modelRepository } = await serve(t, models, { exitOnError: false })
  const inspected = await inspect({ modelRepository, python: PYTHON })
  for (const name of Object.keys(models)) {
    const command = `\`${PYTHON} -m pip install ${name}\``
    t.match(
      log.find(({ level, model }) => level === 'error' && model === name),
      { message: command },
    )
    t.match(
      inspected.models.get(name).findings.find(({ code }) => code === 'framework'),
      { fix: command },
    )
  }
})
