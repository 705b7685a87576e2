// Mistakes whose likeliest fix is not the nearest name.
import { inspect } from '@consort/runtime'
import t from 'tap'
import { javascript, python, repository, step, ensemble, tensor } from './support.ts'

const script = (backend) => javascript('', { backend }, 'model.ts')
const naming = (model, file) => ({
  config: `${model.config} default_model_filename: "${file}"`,
  files: { ...model.files, [`1/${file}`]: '' },
})
const lists = { inputs: [tensor('items', 'FP32', [-1, 1])], outputs: [tensor('Y', 'FP32', [-1, 1])] }
const each = (name, inputs) => ensemble([step('echo', '', 'Y', { inputs, forEach: [name] })], lists)
const short = (...steps) => ({
  config: `ensemble { ${steps.map((text) => `step { model_name: "echo" ${text} }`).join(' ')} }`,
})
const WRITER = 'input_map { key: "X" value: "in" } output_map { key: "Y" value: "items" }'
const SWAPPED = 'for_each: "items" input_map { key: "items" value: "X" } output_map { key: "Y" value: "out" }'

const CASES = {
  typescript: [script('typescript'), /did you mean 'javascript', which runs a model.ts\?$/],
  node: [script('Node'), /did you mean 'javascript'/],
  py: [script('py'), /did you mean 'python'/],
  torch_file: [
    naming(python(''), 'model.pt'),
    /model.pt is not code: write backend: "pytorch".* load the file in model.py/,
  ],
  onnx_file: [naming(javascript(''), 'net.onnx'), /write backend: "onnxruntime"/],
  pickle: [naming(python(''), 'model.pkl'), /is not code: remove 'default_model_filename'/],
  swapped: [each('items', { items: 'X' }), /are key and value swapped.*{ key: "X" value: "items" }$/],
  swapped_later: [short(WRITER, SWAPPED), /are key and value swapped.*{ key: "X" value: "items" }$/],
  by_key: [each('X', { X: 'items' }), /reads 'items'; did you mean 'items', the ensemble's name/],
  either: [short(SWAPPED), /are key and value swapped.*If not, did you mean 'X'/],
}
const faulty = Object.fromEntries(Object.entries(CASES).map(([name, [model]]) => [name, model]))
const sound = { echo: javascript(''), own_name: naming(python(''), 'main.py') }
const { models } = await inspect({ modelRepository: repository(t, { ...faulty, ...sound }) })
const errorsOf = (name) => models.get(name).findings.filter(({ severity }) => severity === 'error')

for (const [name, [, message]] of Object.entries(CASES)) t.match(errorsOf(name), { length: 1, 0: { message } }, name)
t.strictSame(errorsOf('own_name'), [])
