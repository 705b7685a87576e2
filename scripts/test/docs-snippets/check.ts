// What docs/check.md shows of the report, and of allowing a warning.
import { spawnSync } from 'node:child_process'
import { COMMAND } from '../../../packages/cli/test/support.ts'
import { addGraph, ensemble, onnx, pipe, repository } from '../../../packages/runtime/test/support.ts'
import { takeFrom } from './blocks.ts'

/** The value with the name of its type in place of each scalar. */
function shapeOf(value) {
  if (value === null) return null
  if (typeof value !== 'object') return typeof value
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shapeOf(inner)]))
}

export async function runCheck(t) {
  const page = takeFrom('check')
  const model = onnx(addGraph())
  const folder = repository(t, {
    classifier: model,
    allowed: { ...model, config: page('protobuf', 'consort: allow') + model.config },
    pipeline: ensemble(pipe('allowed', 'clasifier')),
  })
  const report = JSON.parse(spawnSync(process.execPath, [COMMAND, 'check', folder, '--json']).stdout.toString())
  const about = (wanted) => report.diagnostics.filter(({ model }) => model === wanted)
  t.match(about('classifier'), [{ code: 'no-batcher' }])
  t.same(about('allowed'), [])

  const shown = JSON.parse(page('json'))
  const models = report.models.filter(({ name }) => name === 'pipeline')
  t.strictSame(shapeOf({ ...report, models, diagnostics: about('pipeline') }), shapeOf(shown))
  t.same(models, shown.models)
  t.equal(about('pipeline')[0].fix, shown.diagnostics[0].fix)
}
