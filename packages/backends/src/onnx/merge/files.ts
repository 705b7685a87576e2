// The steps of a chain that an ensemble asks to merge, read from their files.
import { readFileSync } from 'node:fs'
import { dirname, join, parse, relative, resolve } from 'node:path'
import { MessageChannel } from 'node:worker_threads'
import type { FileSignature, ModelConfig } from '@consort/config'
import { totalLength } from '@consort/tensor'
import type { SessionOptions } from '../options.ts'
import { hasChanged, type Stamps } from '../stamps.ts'
import { decodeModel, graphsIn, tensorsIn, type Model } from './format.ts'
import { OLDEST_IR_VERSION, obstacleOnRequest } from './rules.ts'

export interface FileStep {
  readonly config: ModelConfig
  readonly file: FileSignature
  readonly path: string
  readonly stamps: Stamps
  readonly options: SessionOptions
  /** For each of its inputs, the index of the previous step's output that feeds it. Empty for the first step. */
  readonly sources: readonly number[]
  /** Those that the ensemble reads. */
  readonly outputs: readonly number[]
}

const LEAST_FREED_BYTES = 2 ** 20

/** A session has one folder for external data, so the steps' is named from the root. */
export const DATA_FOLDER = parse(process.cwd()).root

/** Lends `use` the steps' graphs, whose memory is freed when it returns. Throws if one cannot be merged. */
export function withModels<T>(steps: readonly FileStep[], use: (models: Model[], totalBytes: number) => T): T {
  const files: Uint8Array[] = []
  try {
    const models = steps.map((step) => {
      checkUnchanged(step, step.path)
      files.push(readFileSync(step.path))
      return prepare(step, decodeModel(files.at(-1)!))
    })
    return use(models, totalLength(files))
  } finally {
    files.forEach(free)
  }
}

/** A worker that only runs a session may not collect garbage for hours, and these are whole copies of the weights. */
export function free({ buffer }: Uint8Array): void {
  // A small one may be Node's pool, which others use too.
  if (buffer.byteLength < LEAST_FREED_BYTES) return
  const { port1 } = new MessageChannel()
  port1.close()
  port1.postMessage(undefined, [buffer as ArrayBuffer])
}

function prepare(step: FileStep, model: Model): Model {
  const obstacle = obstacleOnRequest(model)
  if (obstacle) throw new Error(`model '${step.config.name}' ${obstacle}`)
  const graphs = graphsIn(model.graph)
  for (const { isExternal, externalData } of graphs.flatMap(tensorsIn)) {
    const location = isExternal && externalData?.find(({ key }) => key === 'location')
    if (!location) continue
    const path = join(dirname(step.path), location.value)
    checkUnchanged(step, path)
    location.value = relative(DATA_FOLDER, resolve(path))
  }
  if (model.irVersion < OLDEST_IR_VERSION) {
    // Such a file lists its constants as inputs too, which in a newer one would keep them from being folded.
    for (const graph of graphs) {
      const constants = new Set(graph.initializers.map(({ name }) => name))
      graph.inputs = graph.inputs.filter(({ name }) => !constants.has(name))
    }
    model.irVersion = OLDEST_IR_VERSION
  }
  return model
}

export function checkUnchanged({ config, stamps }: FileStep, path: string): void {
  if (hasChanged(path, stamps)) throw new Error(`${path} has changed since model '${config.name}' was loaded`)
}
