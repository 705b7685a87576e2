// A whole request from a JSON file: the body of `infer`, or the flat object of `generate`.
import { checkCustomParameter, decodeInferRequest, type InferOptions, isRecord } from '@consort/protocol'
import { decodeTensor, invalidArgument } from '@consort/tensor'
import { fromNested, type Values, type Warn } from './elements.ts'
import { readBytes, readJson, toUtf8 } from './sources.ts'
import { listSpecs, type InputSpec } from './spec.ts'

export interface RequestFile {
  readonly values: ReadonlyMap<string, Values>
  readonly options: InferOptions
}

export async function readRequest(path: string, specs: readonly InputSpec[], warn: Warn): Promise<RequestFile> {
  const file = toUtf8(await readBytes(path))
  const json = readJson(path, file)
  if (!isRecord(json)) throw invalidArgument(`${path} must hold a JSON object; for one tensor, use --input`)
  const isKServe = Array.isArray(json.inputs) && (json.inputs.some(isRecord) || json.inputs.length === 0)
  return isKServe ? fromKServe(file) : fromFlat(path, json, specs, warn)
}

function fromKServe(file: Buffer): RequestFile {
  const body = { chunks: [file], jsonLength: undefined }
  const request = decodeInferRequest(body, { maxBatchSize: 0, inputs: [] })
  const { id, parameters, priority, timeoutUs, sequence, inputs, outputs } = request
  const values = new Map<string, Values>()
  for (const { name, datatype, shape, parts, place } of inputs) {
    if (place) throw invalidArgument(`input '${name}' is in shared memory; give its data instead`)
    if (values.has(name)) throw invalidArgument(`input '${name}' is given twice`)
    values.set(name, decodeTensor({ datatype, shape, bytes: Buffer.concat(parts) }))
  }
  const classes = outputs.filter((output) => output.classification > 0)
  const classification = Object.fromEntries(classes.map((output) => [output.name, output.classification]))
  const names = outputs.map(({ name }) => name)
  return { values, options: { id, parameters, priority, timeoutUs, sequence, outputs: names, classification } }
}

function fromFlat(path: string, json: Record<string, unknown>, specs: readonly InputSpec[], warn: Warn): RequestFile {
  const values = new Map<string, Values>()
  const parameters: [string, unknown][] = []
  const absent = specs.filter(({ name }) => !Object.hasOwn(json, name))
  let id: string | undefined
  for (const [key, value] of Object.entries(json)) {
    if (value === null) continue
    if (specs.some(({ name }) => name === key)) values.set(key, fromNested(`input '${key}'`, value))
    else if (key === 'id' && typeof value === 'string') id = value
    else if (key === 'parameters' && isRecord(value)) parameters.push(...Object.entries(value))
    else if (typeof value !== 'object') {
      // It may be a misspelt input, which an optional or random one would silently stand in for.
      if (absent.length > 0) warn(`${path}: '${key}' is sent as a parameter; the file lacks ${listSpecs(absent)}`)
      parameters.push([key, value])
    } else throw invalidArgument(`${path}: the model has no input '${key}'; it takes ${listSpecs(specs)}`)
  }
  const checked = parameters.map(([name, value]) => [name, checkCustomParameter(name, value)] as const)
  return { values, options: { id, parameters: Object.fromEntries(checked) } }
}
