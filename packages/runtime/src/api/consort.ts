import { toInferRequest, toInferResult } from '@consort/protocol'
import type { ConfigJson, InferOptions, InferResult, ModelMetadata, ModelStatistics } from '@consort/protocol'
import { ConsortError, type TensorLike } from '@consort/tensor'
import type { ConsortOptions } from '../options.ts'
import { Runtime } from '../runtime.ts'
import type { IndexRow, LoadOptions, ServedModel } from '../service.ts'
import { Results, toError } from './results.ts'

/** A model repository served inside this process, with no socket. An idle one does not keep the process alive. */
export class Consort {
  readonly #runtime: Runtime

  /** Resolves once every model is loaded and warm. Throws a `RepositoryError` that lists all that is wrong. */
  static async open(options: ConsortOptions): Promise<Consort> {
    if (process.platform === 'win32') {
      throw new ConsortError(
        'UNSUPPORTED',
        'Consort does not run on native Windows, so run it under WSL 2 (`wsl --install`)',
      )
    }
    return new Consort(await Runtime.open(options))
  }

  private constructor(runtime: Runtime) {
    this.#runtime = runtime
  }

  /** The inputs are copied before this returns. Rejects with a `ConsortError`. */
  async infer(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options: InferOptions = {},
  ): Promise<InferResult> {
    const { version, signal } = options
    const served = this.#runtime.model(model, version)
    if (served.config.decoupled) {
      throw new ConsortError('UNSUPPORTED', `model '${model}' is decoupled, so call it with stream, not infer`)
    }
    const request = toRequest(served, inputs, options)

    let cancel!: () => void
    try {
      return await new Promise<InferResult>((resolve, reject) => {
        const running = served.infer(request, {
          onResponse(response) {
            resolve(toInferResult(response))
            response.release()
          },
          onFailure: (failure) => reject(toError(failure)),
        })
        cancel = () => running.cancel()
        signal?.addEventListener('abort', cancel)
      })
    } finally {
      signal?.removeEventListener('abort', cancel)
    }
  }

  /**
   * Gives each response of any model as it is produced. The request starts with the loop, and leaving the loop cancels
   * it. A slow loop pauses the model.
   */
  async *stream(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options: InferOptions = {},
  ): AsyncIterableIterator<InferResult> {
    const { version, signal } = options
    const served = this.#runtime.model(model, version)
    const results = new Results()
    const running = served.infer(toRequest(served, inputs, options), results)
    const stop = (): void => {
      signal?.removeEventListener('abort', stop)
      results.drop(running)
    }
    signal?.addEventListener('abort', stop)
    try {
      for (let result; (result = await results.take());) yield result
      checkNotAborted(signal)
    } finally {
      stop()
    }
  }

  /** Whether every model is loaded and ready. */
  async isReady(): Promise<boolean> {
    return this.#runtime.live && this.#runtime.allModelsReady()
  }

  modelMetadata(model: string, version?: number): ModelMetadata {
    return this.#runtime.model(model, version).metadata()
  }

  /** The final config, after auto-completion and defaults. */
  modelConfig(model: string, version?: number): ConfigJson {
    return structuredClone(this.#runtime.model(model, version).config.json)
  }

  /** For each loaded version of `model`, or of every model. */
  statistics(model?: string, version?: number): ModelStatistics[] {
    return this.#runtime.statistics(model, version)
  }

  /** Loads a model, or what has changed of it, and an ensemble's steps. It takes `modelControlMode: 'explicit'`. */
  load(model: string, options: LoadOptions = {}): Promise<void> {
    return this.#runtime.control.load(model, options)
  }

  /** Its running requests go on. With `unloadDependents`, the steps that were loaded only for it go as well. */
  unload(model: string, { unloadDependents }: { readonly unloadDependents?: boolean } = {}): Promise<void> {
    return this.#runtime.control.unload(model, unloadDependents)
  }

  /** The state of each version of each model in the repository. */
  index(): Promise<IndexRow[]> {
    return this.#runtime.control.index()
  }

  /** Waits for running requests, cancels those left after `timeoutMs` (30 s by default), and ends the workers. */
  async close({ timeoutMs }: { readonly timeoutMs?: number } = {}): Promise<void> {
    await this.#runtime.close(timeoutMs)
  }
}

function toRequest({ config }: ServedModel, inputs: Readonly<Record<string, TensorLike>>, options: InferOptions) {
  const request = toInferRequest(inputs, options, (name) => config.inputs.find((spec) => spec.name === name)?.datatype)
  checkNotAborted(options.signal)
  return request
}

function checkNotAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new ConsortError('CANCELLED', 'the request was cancelled')
}
