import { WIRES } from '../support/client.ts'
import { configOf } from '../support/configs.ts'
import { randomInputs, isPrunedAlike } from '../support/random.ts'

const wiresFor = ({ outputs }) =>
  WIRES.filter((wire) => wire !== 'json' || outputs.every(({ datatype }) => datatype !== 'FP16'))

/** Each is asked for all its outputs on every wire, and for a subset for which both servers run the same steps. */
export async function randomGraphs(t, { same }, { random, ensembles, seed }) {
  for (const [model, ensemble] of Object.entries(ensembles)) {
    const names = ensemble.outputs.map(({ name }) => name)
    for (const wire of wiresFor(ensemble)) {
      const subset = random.some(names)
      for (const outputs of isPrunedAlike(ensemble, subset) ? [undefined, subset] : [undefined]) {
        const request = { model, inputs: randomInputs(random, ensemble), outputs }
        const context = { seed, config: configOf(ensemble), request: JSON.stringify(request) }
        await same(t, `${model} by ${wire}, for ${outputs ?? 'all'}`, (server) => server[wire](request), { context })
      }
    }
  }
}

/** Any subset from Consort must be that part of Triton's whole answer. The servers run different steps for it. */
export async function randomSubsets(t, { triton, consort, judge }, { random, ensembles, seed }) {
  for (const [model, ensemble] of Object.entries(ensembles)) {
    const request = { model, inputs: randomInputs(random, ensemble) }
    const outputs = random.some(ensemble.outputs.map(({ name }) => name))
    const [whole, part] = await Promise.all([triton.grpc(request), consort.grpc({ ...request, outputs })])
    if (whole.ok) whole.body.outputs = Object.fromEntries(outputs.map((name) => [name, whole.body.outputs[name]]))
    judge(t, `${model} for ${outputs}`, [whole, part], { context: { seed, config: configOf(ensemble) } })
  }
}
