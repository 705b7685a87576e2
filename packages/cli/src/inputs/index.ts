// The input flags and a model's description, to the tensors of one request.
import type { ConfigJson, InferOptions, ModelMetadata } from '@consort/protocol'
import { elementCount, formatShape, invalidArgument, sameShape, type Shape, type Tensor } from '@consort/tensor'
import { convert, type Values, type Warn } from './elements.ts'
import type { InputFlags } from './flags.ts'
import { defaultShape, randomTensor } from './random.ts'
import { readRequest } from './request.ts'
import { fitShape, joinRows } from './shapes.ts'
import { readSource } from './sources.ts'
import { inputSpecs, listSpecs, specNamed, type InputSpec } from './spec.ts'

export interface Inputs {
  readonly inputs: Record<string, Tensor>
  /** What a `--request` file says besides its tensors. */
  readonly options: InferOptions
  /** Gives the same request with other made-up values, whose free sizes are `stretch` times as long. Unset if none is made up. */
  readonly vary?: (variant: number, stretch: number) => Promise<Record<string, Tensor>>
}

/** `config` is undefined for a server that has none. `warn` hears of what was rounded or assumed. Throws INVALID_ARG. */
export async function readInputs(
  flags: InputFlags,
  metadata: ModelMetadata,
  config: ConfigJson | undefined,
  warn: Warn,
): Promise<Inputs> {
  const specs = inputSpecs(metadata, config)
  const request = flags.request === undefined ? undefined : await readRequest(flags.request, specs, warn)
  const options = request?.options ?? {}
  // A server need not list a model's inputs, and then only a whole request says enough.
  if (specs.length === 0 && request && !flags.input) {
    return { inputs: Object.fromEntries(request.values) as Record<string, Tensor>, options }
  }
  const shapes = new Map(flags.shape?.map(({ name, sizes }) => [specNamed(specs, name, '--shape'), sizes]))

  const given = new Map<InputSpec, Values[]>()
  for (const argument of flags.input ?? []) {
    const [spec, value] = splitArgument(specs, argument)
    // An image is scaled to the sizes that are asked for.
    const sized = shapes.has(spec) ? { ...spec, shape: fitShape(spec, shapes.get(spec)!) } : spec
    given.set(spec, [...(given.get(spec) ?? []), await readSource(sized, value, flags, warn)])
  }
  for (const [name, values] of request?.values ?? []) {
    const spec = specNamed(specs, name, '--request')
    if (!given.has(spec)) given.set(spec, [values])
  }
  const tensors = new Map<InputSpec, Tensor>()
  for (const [spec, parts] of given) tensors.set(spec, assemble(spec, parts, shapes.get(spec), warn))

  const missing = specs.filter((spec) => !given.has(spec) && (!spec.optional || shapes.has(spec)))
  if (missing.length > 0 && !flags.random) {
    throw invalidArgument(`model '${metadata.name}' needs ${listSpecs(missing)}; give --input NAME=VALUE, or --random`)
  }
  const known = new Map<InputSpec, Shape>([...tensors].map(([spec, { shape }]) => [spec, shape]))
  for (const spec of missing) if (shapes.has(spec)) known.set(spec, fitShape(spec, shapes.get(spec)!))
  const rows = flags.batch ?? [...known].find(([spec]) => spec.batches)?.[1][0] ?? 1
  // A size that is made up may have to agree with one that is given.
  const isFree = ({ shape, batches }: InputSpec) => shape.includes(-1, Number(batches))
  const canStretch = ![...known.keys()].some(isFree)

  async function complete(variant: number, stretch: number): Promise<Record<string, Tensor>> {
    const all = new Map(tensors)
    for (const spec of missing) {
      // Inputs with the same free sizes, such as ids and their mask, nearly always have to agree.
      const twin = [...known].find(([other]) => sameShape(other.shape, spec.shape))?.[1]
      const shape = [...(known.get(spec) ?? twin ?? defaultShape(spec, rows, canStretch ? stretch : 1))]
      if (spec.batches && shape[0] === 1) shape[0] = rows
      all.set(spec, await randomTensor(spec, shape, (flags.seed ?? 0) + variant, stretch))
    }
    if (flags.batch !== undefined) setRows(all, flags.batch, metadata.name)
    return Object.fromEntries([...all].map(([{ name }, tensor]) => [name, tensor]))
  }
  return { inputs: await complete(0, 1), options, ...(missing.length > 0 && { vary: complete }) }
}

/** A word before `=` is always taken for a name, or a misspelt one would be sent as text. */
function splitArgument(specs: readonly InputSpec[], argument: string): [InputSpec, string] {
  const name = specs.find((spec) => argument.startsWith(`${spec.name}=`))?.name ?? /^([\w.-]+)=/.exec(argument)?.[1]
  return [specNamed(specs, name, '--input'), name === undefined ? argument : argument.slice(name.length + 1)]
}

function assemble(spec: InputSpec, parts: readonly Values[], wanted: Shape | undefined, warn: Warn): Tensor {
  const subject = `input '${spec.name}'`
  const dims = parts.length === 1 ? spec.shape : [-1, ...spec.shape.slice(1)]
  const rows = parts.map((values) => {
    const shape = wanted ? [values.data.length] : fitShape(spec, values.shape, dims)
    return convert(subject, { ...values, shape }, spec.datatype, warn)
  })
  const tensor = joinRows(spec.name, rows)
  if (wanted && elementCount(wanted) !== tensor.data.length) {
    throw invalidArgument(`${subject} has ${tensor.data.length} elements, which do not make ${formatShape(wanted)}`)
  }
  return { ...tensor, shape: fitShape(spec, wanted ?? tensor.shape) }
}

function setRows(tensors: Map<InputSpec, Tensor>, rows: number, model: string): void {
  const batched = [...tensors].filter(([spec]) => spec.shape[0] === -1)
  if (batched.length === 0 && rows > 1) throw invalidArgument(`model '${model}' has no batch axis for --batch ${rows}`)
  for (const [spec, tensor] of batched) {
    const [has] = tensor.shape
    if (has === 1) tensors.set(spec, joinRows(spec.name, Array<Tensor>(rows).fill(tensor)))
    else if (has !== rows) throw invalidArgument(`input '${spec.name}' has ${has} rows, but --batch is ${rows}`)
  }
}
