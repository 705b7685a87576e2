import { extname } from 'node:path'
import { foreignBackendOf } from './foreign.ts'
import type { ConfigMessage } from './message.ts'
import type { Report } from './report.ts'
import type { Places } from './text/places.ts'

/** What a backend means for a config. Whoever reads one is handed the backends, and knows none by name. */
export interface BackendRules {
  readonly name: string
  /** What a config that names no `platform` reports. */
  readonly platform?: string
  /** The names that its model file has by default, in order. With none, it takes no file. */
  readonly files: readonly string[]
  /** Whether one of those names, or their extension, is enough to choose it. With 'by name' an extension is not. */
  readonly isGuessed?: boolean | 'by name'
  readonly isInTriton?: boolean
  /** The values that a config's `runtime` may have, besides the name of Triton's library for it. */
  readonly runtimes?: readonly string[]
  /** Whether the requests of a batch reach it as one tensor for each input, padded or ragged. */
  readonly joinsBatches?: boolean
  /** Whether it reads `optimization.graph` and `optimization.execution_accelerators`. */
  readonly optimizes?: boolean
  /** Whether its file completes the batch size and the batcher even of a config that lists its tensors. */
  readonly completesBatching?: boolean
  /** Whether a client gets its outputs without the axes that `dims` gives as 1. Other models get them as declared. */
  readonly squeezesOutputs?: boolean
  /** Set if opening a model may amend its config. */
  readonly amends?:
    | {
        /** Starts a message about the amended config. */
        readonly prefix: string
        /** What describes the model's tensors and batch size. If unset it is the model's code, which may fill in any blank. */
        readonly source?: string
      }
    | undefined
  /** Whether it pads a request's rows to the longest of them, in each output that has a free size. */
  readonly padsRows?: boolean
  /** Ends the error for a step that was split, and whose pieces gave outputs of unequal shapes. */
  readonly splitAdvice?: string
  /** Fills in what its configs may leave out. It is asked again after an amendment. */
  complete?(message: ConfigMessage, places: Places): ConfigMessage
  check?(message: ConfigMessage, report: Report): void
}

export const BACKEND_OF_PLATFORM: ReadonlyMap<string, string> = new Map([
  ['onnxruntime_onnx', 'onnxruntime'],
  ['pytorch_libtorch', 'pytorch'],
  ['torch_aoti', 'pytorch'],
  ['tensorflow_graphdef', 'tensorflow'],
  ['tensorflow_savedmodel', 'tensorflow'],
  ['tensorrt_plan', 'tensorrt'],
])

/** The backend that a config asks for, whether or not there is one of that name. */
export function backendOf(message: ConfigMessage, backends: readonly BackendRules[]): string | undefined {
  const { backend, platform, default_model_filename: filename } = message
  if (backend !== '') return backend
  if (platform !== '') return BACKEND_OF_PLATFORM.get(platform) ?? platform
  const hasItsExtension = (file: string): boolean => extname(file) === extname(filename)
  const isMeant = ({ isGuessed, files }: BackendRules) =>
    isGuessed === 'by name' ? files.includes(filename) : isGuessed && files.some(hasItsExtension)
  return backends.find(isMeant)?.name ?? foreignBackendOf(filename)
}

export function isAmendedByCode(rules: BackendRules | undefined): boolean {
  return rules?.amends !== undefined && rules.amends.source === undefined
}

export function backendField({ backend, platform }: ConfigMessage): [string] {
  return [backend ? 'backend' : platform ? 'platform' : 'default_model_filename']
}
