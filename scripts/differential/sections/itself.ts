// The comparison can fail, in each of the ways that it should.
import { difference, statuses } from '../support/compare.ts'
import { rows } from '../support/tensors.ts'

export async function itself(t, { triton, consort, problemsOf }) {
  const ask = (server, version) => server.grpc({ model: 'mix', version, inputs: { A: rows() } })
  const [theirs, ours, older, refused] = await Promise.all([
    ask(triton, 2),
    ask(consort, 2),
    ask(consort, 1),
    ask(consort, 3),
  ])
  const paths = problemsOf([theirs, older]).map(({ path }) => path)
  t.same(paths.sort(), ['body.model_version', 'body.outputs.X.bytes'], 'a difference that is not allowed')
  t.match(problemsOf([theirs, ours], { differs: statuses('A request of no rows', 400, 200) }), [/no longer occurs/])
  t.same(problemsOf([refused, refused]), ['Consort should succeed'])
  t.throws(() => difference('Not on the page', /./), /has no row/)
}
