import { mapValues } from '../support/client.ts'
import { difference } from '../support/compare.ts'
import { sameInTheEnd, statisticsOf } from '../support/statistics.ts'
import { rows } from '../support/tensors.ts'

/** Up to here, both servers must have been sent the same requests. */
export async function statistics(t, pair, { seed }) {
  for (const front of ['http', 'grpc']) {
    await sameInTheEnd(t, pair, `of all models, by ${front}`, (server) => statisticsOf(server, front), {
      context: { seed },
    })
  }
}

const AS_SUCCESS = difference('A response with an error', /^probe\.(success|fail|executions)$/)
const AS_EXECUTION = difference('An `execute` that raises', /^probe\.executions$/, 1, 0)
const TWICE = difference("An ensemble's failed request", /^probed\.fail$/, 2, 1)

/** What one failed request adds to the counts of a step, and of its ensemble. */
export async function failureStatistics(t, pair) {
  const countsOf = async (server) => {
    const { models } = await statisticsOf(server)
    const counts = ({ inference_stats: { success, fail }, execution_count: executions }) => ({
      success: success.count,
      fail: fail.count,
      executions,
    })
    return mapValues({ probe: models['probe/1'], probed: models['probed/1'] }, counts)
  }
  for (const [parameters, differs] of [
    [{ raise: true }, AS_EXECUTION],
    [{ fail: 'INTERNAL' }, AS_SUCCESS],
  ]) {
    const before = new Map(await pair.both(async (server) => [server, await countsOf(server)]))
    await pair.both((server) => server.grpc({ model: 'probed', inputs: { A: rows() }, parameters }))
    const added = async (server) => ({
      ok: true,
      ...mapValues(await countsOf(server), (counts, model) =>
        mapValues(counts, (count, name) => count - before.get(server)[model][name]),
      ),
    })
    await sameInTheEnd(t, pair, JSON.stringify(parameters), added, { differs: [differs, TWICE] })
  }
}
