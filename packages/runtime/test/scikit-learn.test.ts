import t from 'tap'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { matrix, near, numbers } from './built-in-support.ts'
import { NEEDS_FRAMEWORKS } from './frameworks-support.ts'
import { runRecipe } from './recipes-support.ts'
import { serve } from './support.ts'

t.test("the manual's pipeline gives scikit-learn's answers through ONNX", NEEDS_FRAMEWORKS, async (t) => {
  const rows = [
    [5.1, 3.5, 1.4, 0.2],
    [6.1, 2.9, 4.7, 1.4],
    [6.9, 3.1, 5.4, 2.1],
  ]
  const code = takeFrom('forests')('python', 'skl2onnx')
  const { models, expected } = await runRecipe(t, code, `model.predict_proba(${JSON.stringify(rows)})`)
  const { outputs } = await (await serve(t, models)).infer('species', { X: matrix(rows) })
  near(t, numbers(outputs.probabilities), expected, 1e-5, 'probabilities')
  t.same(numbers(outputs.label), [0, 1, 2])
})
