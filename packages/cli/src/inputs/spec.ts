// What a model takes, from what any KServe server tells and from the config that only some do.
import type { ConfigJson, ModelMetadata, TensorMetadata } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { typeOf } from '../format.ts'

export interface InputSpec extends TensorMetadata {
  readonly optional: boolean
  /** Whether its first axis counts the request's rows. */
  readonly batches: boolean
  /** `FORMAT_NCHW` or `FORMAT_NHWC`, if the config says that it is an image. */
  readonly format: string | undefined
}

interface ConfigInput {
  readonly name: string
  readonly optional?: boolean
  readonly format?: string
  readonly is_shape_tensor?: boolean
}

export function inputSpecs(metadata: ModelMetadata, config: ConfigJson | undefined): InputSpec[] {
  const configured = (config?.input ?? []) as readonly ConfigInput[]
  return (metadata.inputs ?? []).map(({ name, datatype, shape }) => {
    const { optional = false, format, is_shape_tensor } = configured.find((input) => input.name === name) ?? {}
    const batches = config ? Number(config.max_batch_size) > 0 && !is_shape_tensor : shape[0] === -1
    return { name, datatype, shape, optional, batches, format }
  })
}

export function listSpecs(specs: readonly InputSpec[]): string {
  return specs.map((spec) => `${spec.name} (${typeOf(spec)})`).join(', ')
}

/** With no name, the model's only input, or its only required one. */
export function specNamed(specs: readonly InputSpec[], name: string | undefined, flag: string): InputSpec {
  const required = specs.length === 1 ? specs : specs.filter(({ optional }) => !optional)
  const found = name === undefined ? required.length === 1 && required[0] : specs.find((spec) => spec.name === name)
  if (found) return found
  const problem = name === undefined ? `${flag} needs NAME= in front` : `the model has no input '${name}'`
  throw invalidArgument(`${problem}; it takes ${listSpecs(specs) || 'none that it lists'}`)
}
