// The models that `serve --model` names.
import { isDeepStrictEqual } from 'node:util'
import { cachedRepository, parseSource, type Context, type Source } from '@consort/hub'
import type { RuntimeOptions } from '@consort/runtime'
import { messageOf } from '@consort/tensor'
import { progressText } from '../format.ts'
import type { ServerLog } from '../log/index.ts'

type Options = Pick<RuntimeOptions, 'python' | 'modelControlMode' | 'loadModels'> & {
  readonly modelRepository: readonly string[]
  readonly log: ServerLog
  readonly signal: AbortSignal
}

const PROGRESS_MS = 5000

/** Puts each in the cache unless it is there, and gives the runtime's options that change for them. */
export async function prepareModels(texts: readonly string[], options: Options, version: string) {
  const { log, signal, loadModels = [] } = options
  const named = new Map<string, { text: string; source: Source }>()
  for (const text of texts) {
    const source = await naming(text, signal, () => parseSource(text))
    const other = named.get(source.name)
    if (other && !isDeepStrictEqual(other.source, source)) {
      throw new Error(`${other.text} and ${text} would both be '${source.name}'. Name one with \`consort add --as\``)
    }
    named.set(source.name, { text, source })
  }

  const modelRepository = [...options.modelRepository]
  for (const [model, { text, source }] of named) {
    const repository = await naming(text, signal, () => cachedRepository(source, version, contextFor(text, options)))
    log.info({}, `${text} is the model '${model}', in ${repository}`)
    modelRepository.push(repository)
  }
  const needsNames = options.modelControlMode === 'explicit' && !loadModels.includes('*')
  return { modelRepository, loadModels: needsNames ? [...loadModels, ...named.keys()] : loadModels }
}

/** Puts the source in front of an error's message. */
async function naming<Result>(text: string, signal: AbortSignal, work: () => Result | Promise<Result>) {
  try {
    return await work()
  } catch (error) {
    signal.throwIfAborted()
    throw new Error(`cannot serve ${text}: ${messageOf(error)}`, { cause: error })
  }
}

function contextFor(text: string, { python, signal, log }: Options): Context {
  let loggedMs = performance.now()
  const say = (line: string): void => {
    loggedMs = performance.now()
    log.info({}, `${text}: ${line}`)
  }
  return {
    python,
    signal,
    onStep: say,
    onProgress(...state) {
      if (performance.now() - loggedMs >= PROGRESS_MS) say(progressText(...state))
    },
  }
}
