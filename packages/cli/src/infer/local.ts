// A model in this process, with only what it needs loaded beside it.
import { existsSync } from 'node:fs'
import { didYouMean } from '@consort/config'
import { Consort } from '@consort/runtime'
import { ConsortError, messageOf } from '@consort/tensor'
import type { InferFlags } from '../commands/infer.ts'
import { deviceFlags } from '../flags/devices.ts'
import { listModels, withCallees } from './callees.ts'
import { holdingLog } from './log.ts'
import { warn } from './printer.ts'
import type { Target } from './target.ts'

/** The reader may be a person with a pager. This is about the longest that a timer takes. */
const STALL_TIMEOUT_MS = 2_000_000_000
const UNLOADED_CALLEE = /Request for unknown model: '([^']+)' is not found/

export async function openLocal(model: string, modelRepository: string[], flags: InferFlags): Promise<Target> {
  const folders = await listModels(modelRepository)
  const named = [model, ...(flags.loadModel ?? [])]
  const absent = named.find((name) => !folders.has(name))
  if (absent !== undefined && modelRepository.every((path) => existsSync(path))) {
    const hint = didYouMean(absent, folders.keys())
    throw new ConsortError('NOT_FOUND', `there is no model '${absent}' in ${modelRepository.join(' or ')}${hint}`)
  }

  const { log, release, mute } = holdingLog()
  const consort = await Consort.open({
    ...deviceFlags.runtime!(flags),
    modelRepository,
    modelControlMode: 'explicit',
    loadModels: await withCallees(named, folders),
    // A name in a script may be there by chance.
    exitOnError: false,
    python: flags.python,
    backendDirectory: flags.backendDirectory,
    debugTensors: true,
    stallTimeoutMs: STALL_TIMEOUT_MS,
    log,
  })
  const close = (): Promise<void> => {
    mute()
    return consort.close({ timeoutMs: 0 })
  }
  const errors = release()
  try {
    const isLoaded = (await consort.index()).some(({ name, state }) => name === model && state === 'READY')
    if (!isLoaded) throw new ConsortError('UNAVAILABLE', `model '${model}' did not load: ${errors.join('\n')}`)
    errors.forEach(warn)
    return {
      metadata: consort.modelMetadata(model, flags.modelVersion),
      config: consort.modelConfig(model, flags.modelVersion),
      classifies: true,
      call: (inputs, options) => loadingCallees(consort, folders, () => consort.stream(model, inputs, options)),
      close,
    }
  } catch (error) {
    await close()
    throw error
  }
}

/** A script that works out its callee's name shows it only by failing. Until there is an answer, it can start again. */
async function* loadingCallees<Result>(
  consort: Consort,
  folders: Map<string, string>,
  call: () => AsyncIterable<Result>,
): AsyncIterable<Result> {
  const untried = new Set(folders.keys())
  for (let isAnswered = false; ;) {
    try {
      for await (const result of call()) {
        isAnswered = true
        yield result
      }
      return
    } catch (error) {
      const callee = UNLOADED_CALLEE.exec(messageOf(error))?.[1]
      if (callee === undefined || !untried.delete(callee)) throw error
      if (isAnswered) throw new ConsortError('NOT_FOUND', `${messageOf(error)}; add --load-model ${callee}`)
      warn(`a script called '${callee}', so that is loaded and the request sent again; --load-model spares this`)
      await consort.load(callee)
    }
  }
}
