import { DATA_TYPES, elementCount, type Shape } from '../onnx/tensor.ts'
import { SEQUENCE_IDS, STRATEGIES } from './accumulator.ts'
import type { Step } from './config.ts'
import { KINDS, LAYOUTS, looseEnds, type Kind, type Layout } from './layouts.ts'
import type { StepModelOptions } from './steps.ts'

export interface Settings extends Required<StepModelOptions> {
  readonly kind: Kind
  readonly layout: Layout
  /**
   * Takes the place of the kind's own wiring. `adder`, `subtractor`, `identity` and `accumulator` are generated; any other
   * model must be in the repository already. Every input and output of the ensemble gets `datatype` and `dims`.
   */
  readonly steps?: readonly Step[]
  /** What the ensemble's outputs are reshaped to. */
  readonly outputDims?: Shape
  /** The ensemble's name: `ensemble_` and the kind by default. */
  readonly name: string
  /** Ends the default name and those of the step models, so that several data types can share a repository. */
  readonly suffix: string
  /** Write over different models of the same names. */
  readonly force: boolean
}

export type GenerateOptions = Partial<Settings>

export const DEFAULTS = {
  kind: 'add_sub',
  layout: 'plain',
  datatype: 'FP32',
  dims: [16],
  maxBatchSize: 8,
  version: 1,
  strategy: 'direct',
  sequenceIds: 'any',
  suffix: '',
  force: false,
} as const satisfies GenerateOptions

/** Fills in the defaults, and refuses options that would give a repository that does not load. */
export function settle(options: GenerateOptions): Settings {
  const given = Object.entries(options).filter(([, value]) => value !== undefined)
  const merged = { ...DEFAULTS, ...(Object.fromEntries(given) as GenerateOptions) }
  const settings = { name: `ensemble_${merged.kind}${merged.suffix}`, ...merged }
  const { dims, outputDims, steps, layout } = settings

  checkChoice('kind', settings.kind, KINDS)
  checkChoice('layout', layout, LAYOUTS)
  checkChoice('strategy', settings.strategy, STRATEGIES)
  checkChoice('sequence ids', settings.sequenceIds, SEQUENCE_IDS)
  checkChoice('data type', settings.datatype, DATA_TYPES)
  checkInteger('batch size', settings.maxBatchSize, 0)
  checkInteger('version', settings.version, 1)
  check(/^[\w.-]*$/.test(settings.suffix), `the suffix may hold letters, digits and "_.-", not "${settings.suffix}"`)
  check(/^\w[\w.-]*$/.test(settings.name), `the name may hold letters, digits and "_.-", not "${settings.name}"`)
  checkDims(dims)
  if (outputDims) {
    checkDims(outputDims)
    check(![...dims, ...outputDims].includes(-1), 'only outputs of fixed sizes can be reshaped')
    check(elementCount(dims) === elementCount(outputDims), `[${dims}] cannot be reshaped to [${outputDims}]`)
  }
  if (steps !== undefined) {
    check(layout !== 'fan', 'given steps can be plain or nested, but not fanned out')
    checkSteps(steps)
  }
  return settings
}

function checkSteps(steps: readonly Step[]): void {
  check(Array.isArray(steps) && steps.length > 0, 'the steps must be a list of at least one')
  for (const [index, step] of steps.entries()) {
    check(
      typeof step?.model === 'string' && isTensorMap(step.inputs) && isTensorMap(step.outputs),
      `step ${index} must be like { "model": "identity", "inputs": { "INPUT0": "a" }, "outputs": { "OUTPUT0": "b" } }`,
    )
    if (step.version !== undefined) checkInteger(`version of step ${index}`, step.version, -1)
  }
  const written = steps.flatMap((step) => Object.values(step.outputs))
  const twice = written.find((tensor, index) => written.indexOf(tensor) !== index)
  check(twice === undefined, `tensor "${twice}" is written twice`)

  const known = new Set(looseEnds(steps).inputs)
  const waiting = new Set<Step>(steps)
  while (waiting.size > 0) {
    const ready = [...waiting].find((step) => Object.values(step.inputs).every((tensor) => known.has(tensor)))
    check(ready !== undefined, 'the steps form a cycle')
    waiting.delete(ready)
    for (const tensor of Object.values(ready.outputs)) known.add(tensor)
  }
}

function isTensorMap(map: unknown): boolean {
  const names = typeof map === 'object' && map !== null && !Array.isArray(map) ? Object.values(map) : []
  return names.length > 0 && names.every((name) => typeof name === 'string' && name !== '')
}

function checkDims(dims: Shape): void {
  const valid = dims.length > 0 && dims.every((size) => size === -1 || (Number.isSafeInteger(size) && size > 0))
  check(valid, `dims must be one or more sizes, each positive or -1, not [${dims}]`)
}

function checkChoice(subject: string, value: string, choices: readonly string[]): void {
  check(choices.includes(value), `the ${subject} must be one of ${choices.join(', ')}, not "${value}"`)
}

function checkInteger(subject: string, value: number, least: number): void {
  const valid = Number.isInteger(value) && value >= least && value < 2 ** 31
  check(valid, `the ${subject} must be an integer from ${least} to ${2 ** 31 - 1}, not ${value}`)
}

function check(condition: boolean, message: string): asserts condition {
  if (!condition) throw new Error(message)
}
