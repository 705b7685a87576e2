// What the soak's clients call, and the answers that they must get.
import { ensembleConfig, writeModel, type EnsembleSpec, type Step } from '../../scripts/generate.ts'
import { amountOf, configOf, ints, IS_ODD, STATE_WIDTH, STEP_NAMES, stepOf, type StepName } from './steps.ts'

export interface Ints {
  readonly datatype: 'INT32'
  readonly shape: number[]
  readonly data: Int32Array
}

export type Amounts = (step: StepName) => number
type Range = readonly [least: number, most: number]

export interface Pipeline {
  readonly name: string
  readonly kind?: 'stream' | 'sequence'
  /** All that take part, those that its scripts call too. */
  readonly steps: readonly StepName[]
  readonly ensemble: Partial<EnsembleSpec> & Pick<EnsembleSpec, 'steps'>
  readonly rows: Range
  readonly width: Range
  /** Of a third axis. */
  readonly depth?: number
  /** The responses to `inputs`, of which only a sequence has more than one. */
  expect(inputs: readonly Ints[], amounts: Amounts): Ints[]
}

const step = (model: string, X: string, Y: string): Step => ({ model, inputs: { X }, outputs: { Y } })
const total = (steps: readonly StepName[], amounts: Amounts) => steps.reduce((sum, name) => sum + amounts(name), 0)
const plus = (x: Ints, amount: number): Ints => ({ ...x, data: x.data.map((value) => value + amount) })

function inLine(models: readonly string[]): Step[] {
  return models.map((model, at) =>
    step(model, at === 0 ? 'X' : `t${at}`, at === models.length - 1 ? 'Y' : `t${at + 1}`),
  )
}

function chain(name: string, steps: StepName[], more: Partial<Pipeline> = {}): Pipeline {
  const expect: Pipeline['expect'] = ([x], amounts) => [plus(x!, total(steps, amounts))]
  return { name, steps, ensemble: { steps: inLine(steps) }, rows: [1, 2], width: [16, 16], expect, ...more }
}

/** As many items as the input is wide, each one more than the last. */
function stream(name: string, steps: StepName[], maxInflightRequests?: number): Pipeline {
  return chain(name, steps, {
    kind: 'stream',
    ensemble: { steps: inLine(steps), maxBatchSize: 8, maxInflightRequests },
    width: [1, 12],
    expect: ([x], amounts) => Array.from({ length: x!.shape[1]! }, (_, at) => plus(x!, total(steps, amounts) + at)),
  })
}

function sequence(name: string, last: StepName): Pipeline {
  return chain(name, ['onnx_first', last], {
    kind: 'sequence',
    ensemble: { steps: inLine(['onnx_first', last]), maxBatchSize: 8 },
    rows: [1, 1],
    width: [STATE_WIDTH, STATE_WIDTH],
    expect(inputs, amounts) {
      const sums = new Int32Array(STATE_WIDTH)
      return inputs.map((x) => {
        x.data.forEach((value, at) => (sums[at]! += value + amounts('onnx_first')))
        return plus({ ...x, data: sums }, amounts(last))
      })
    },
  })
}

const PYTHON_ITEMS: StepName[] = ['python_stream', 'javascript_step', 'onnx_batched']

export const LARGE = chain('large', ['onnx_first', 'python_pair', 'javascript_steady', 'python_steady'], {
  rows: [1, 1],
  width: [10_000, 150_000],
})
/** Its JSON takes megabytes, and its rows are split and joined again. */
export const HUGE = chain('huge', ['onnx_first'], { rows: [9, 12], width: [60_000, 80_000] })
export const OVERLOADED = chain('overloaded', ['javascript_overloaded'], { rows: [1, 1] })
export const SLOW = chain('slow', ['python_single', 'javascript_slow', 'onnx_last'])
export const STREAMS = [
  stream('python_items', PYTHON_ITEMS),
  {
    ...stream('relayed_items', ['javascript_relay', ...PYTHON_ITEMS]),
    ensemble: { steps: inLine(['javascript_relay']), maxBatchSize: 8 },
  },
  stream('javascript_items', ['javascript_stream', 'python_pair'], 3),
]
export const SEQUENCES = [sequence('sequence', 'python_total'), sequence('onnx_sequence', 'onnx_total')]

export const PIPELINES: readonly Pipeline[] = [
  chain('chain', ['onnx_first', 'onnx_edited', 'onnx_last']),
  chain('batched', ['onnx_batched']),
  chain('padded', ['onnx_padded'], { width: [1, 60] }),
  chain('steady', ['python_steady', 'javascript_steady']),
  chain('chatty', ['javascript_chatty']),
  chain('split', ['python_single', 'javascript_step', 'python_pair'], { rows: [1, 30] }),
  chain('nested', ['javascript_edited', 'python_single', 'javascript_step', 'python_pair'], {
    ensemble: { steps: inLine(['javascript_edited', 'split']), maxInflightRequests: 2 },
  }),
  chain('python_calls', ['onnx_edited', 'javascript_step'], {
    steps: ['python_script', 'onnx_edited', 'javascript_step'],
    ensemble: { steps: inLine(['python_script']) },
  }),
  chain('javascript_calls', ['javascript_script', 'python_pair', 'onnx_batched'], {
    ensemble: { steps: inLine(['javascript_script']), maxInflightRequests: 3 },
  }),
  chain('for_each', ['python_pair'], {
    ensemble: {
      steps: [{ ...step('python_pair', 'X', 'Y'), forEach: ['X'] }],
      inputs: [ints('X', [-1, -1])],
      outputs: [ints('Y', [-1, -1])],
    },
    width: [1, 20],
    depth: 3,
  }),
  chain('condition', ['python_single', 'javascript_step'], {
    ensemble: {
      steps: [
        step('is_odd', 'X', 'odd'),
        { ...step('python_single', 'X', 'Y'), when: 'odd' },
        { ...step('javascript_step', 'X', 'Y'), unless: 'odd' },
      ],
    },
    rows: [1, 12],
    width: [1, 5],
    expect([x], amounts) {
      const isOdd = (at: number) => x!.data[at - (at % x!.shape[1]!)]! % 2 === 1
      const data = x!.data.map((value, at) => value + amounts(isOdd(at) ? 'python_single' : 'javascript_step'))
      return [{ ...x!, data }]
    },
  }),
  LARGE,
  SLOW,
  ...STREAMS,
  ...SEQUENCES,
]

export function writeRepository(repository: string): void {
  for (const name of STEP_NAMES) writeModel(repository, name, configOf(name), stepOf(name).files(amountOf(name, 0)))
  writeModel(repository, 'is_odd', IS_ODD.config, IS_ODD.files)
  for (const { name, ensemble } of [...PIPELINES, HUGE, OVERLOADED]) {
    writeModel(
      repository,
      name,
      ensembleConfig({ maxBatchSize: 32, inputs: [ints('X')], outputs: [ints('Y')], ...ensemble }),
    )
  }
}
