import type { InputSpec, Signature } from '@consort/config'
import { fitsDims, formatShape, type DataType, type Shape } from '@consort/tensor'
import type { CallFailure } from './call.ts'

type Inputs = readonly ({ readonly datatype: DataType; readonly shape: Shape } | undefined)[]

/** Why `model` cannot take `inputs`, if it cannot. Nothing is ever cast. The wording keeps Triton's fragments. */
export function checkInputs(model: Signature, inputs: Inputs, mostRows = model.maxBatchSize): CallFailure | undefined {
  let rows: number | undefined
  for (let index = 0; index < model.inputs.length; index++) {
    const spec = model.inputs[index]!
    const input = inputs[index]
    if (!input && spec.optional) continue
    const message = input ? checkInput(model, spec, input, rows, mostRows) : describeMissing(model, inputs)
    if (message) return { code: 'INVALID_ARG', message, input: spec.name }
    rows = input!.shape[0]
  }
  return undefined
}

/** As `checkInputs`, for a call that may be a step's: a model that is never split then takes any number of rows. */
export function checkCall(model: Signature, inputs: Inputs): CallFailure | undefined {
  return checkInputs(model, inputs, Math.max(model.maxBatchSize, model.pieceRows ?? 0))
}

/** With more rows than this, a step is split. */
export function pieceRowsOf({ pieceRows, maxBatchSize }: Signature): number {
  return (pieceRows ?? maxBatchSize) || 1
}

/** A request to a model that does not batch counts as one row. */
export function rowsOf(model: Signature, inputs: Inputs): number {
  return model.maxBatchSize > 0 ? (inputs.find(Boolean)?.shape[0] ?? 1) : 1
}

function checkInput(
  { name, maxBatchSize }: Signature,
  spec: InputSpec,
  { datatype, shape }: NonNullable<Inputs[number]>,
  rows: number | undefined,
  mostRows: number,
): string | undefined {
  if (datatype !== spec.datatype) {
    return `inference input '${spec.name}' data-type is '${datatype}', but model '${name}' expects '${spec.datatype}'`
  }
  if (!fitsDims(shape, spec.dims, maxBatchSize > 0 ? 1 : 0)) {
    const expected = maxBatchSize > 0 ? `${formatShape([-1, ...spec.dims])}, batch first` : formatShape(spec.dims)
    return `unexpected shape for input '${spec.name}' of model '${name}': expected ${expected}, got ${formatShape(shape)}`
  }
  if (maxBatchSize === 0) return undefined
  if (rows !== undefined && shape[0] !== rows) {
    return `input '${spec.name}' batch size does not match other inputs of model '${name}': ${shape[0]} and ${rows}`
  }
  if (shape[0]! > mostRows) {
    return `batch-size must be <= ${maxBatchSize} for model '${name}', but input '${spec.name}' has ${shape[0]} rows`
  }
  return undefined
}

function describeMissing(model: Signature, inputs: Inputs): string {
  const missing = model.inputs.filter((spec, index) => !spec.optional && !inputs[index])
  const given = inputs.filter(Boolean).length
  const names = missing.map(({ name }) => `'${name}'`).join(', ')
  return `expected ${given + missing.length} inputs but got ${given} for model '${model.name}': missing ${names}`
}
