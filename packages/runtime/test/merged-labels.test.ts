import t from 'tap'
import { ensemble, javascript, row, serve, step, tensor } from './support.ts'

const X = tensor('X', 'FP32', [-1])
const Y = tensor('Y', 'FP32', [-1])

function labelled(labels) {
  const outputs = [{ ...Y, labelFilename: 'labels.txt' }]
  const model = javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', { inputs: [X], outputs })
  model.files['labels.txt'] = labels
  return model
}

const run = (model, rest) => step(model, 'X', 'Y', rest)
const branching = (...steps) => ensemble(steps, { inputs: [X, tensor('go', 'BOOL', [1])], outputs: [Y] })

t.test('a merged output has the labels that its parts agree on', async (t) => {
  const { infer } = await serve(t, {
    insects: labelled('ant\nbee\n'),
    pets: labelled('cat\ndog\n'),
    same: branching(run('insects', { when: 'go' }), run('insects', { unless: 'go' })),
    filled: branching(run('insects', { when: 'go', otherwise: { Y: 'X' } })),
    mixed: branching(run('insects', { when: 'go' }), run('pets', { unless: 'go' })),
  })
  const best = async (model) => {
    const inputs = { X: row(1, 2), go: { shape: [1, 1], data: [false] } }
    return String((await infer(model, inputs, { classification: { Y: 1 } })).outputs.Y.data[0])
  }
  t.equal(await best('same'), '2.000000:1:bee')
  t.equal(await best('filled'), '2.000000:1:bee')
  t.equal(await best('mixed'), '2.000000:1')
})
