import t from 'tap'
import { sequential } from '../dist/bench/sequential.js'

t.test("steps that are called one by one get a forest's output with its declared axes", async (t) => {
  const config = (backend) => ({
    backend,
    max_batch_size: 8,
    input: [{ name: 'X', dims: [4] }],
    output: [{ name: 'Y', dims: [1, 5] }],
  })
  const client = { infer: async () => ({ outputs: { Y: { shape: [2, 5], data: new Float32Array(10) } } }) }
  const shapeThrough = async (backend) => {
    const model = { name: 'step', config: config(backend), outputs: ['Y'] }
    const steps = [{ number: 1, model, wiring: { input_map: { X: 'X' }, output_map: { Y: 'Y' } } }]
    const call = sequential(client, { name: 'all', config: config(''), outputs: ['Y'], steps })
    return (await call({ X: { shape: [2, 4], data: new Float32Array(8) } })).Y.shape
  }
  t.same(await shapeThrough('fil'), [2, 1, 5])
  t.same(await shapeThrough('python'), [2, 5])
})
