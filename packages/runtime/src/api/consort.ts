import { toInferRequest, toInferResult } from '@consort/protocol'
import type { ConfigJson, InferOptions, InferResult, ModelMetadata, ModelStatistics } from '@consort/protocol'
import { ConsortError, type TensorLike } from '@consort/tensor'
import type { ConsortOptions } from '../options.ts'
import { Runtime } from '../runtime.ts'

/** A model repository served inside this process, with no socket. An idle one does not keep the process alive. */
export class Consort {
  readonly #runtime: Runtime

  /** Resolves once every model is loaded and warm. Throws a `RepositoryError` that lists all that is wrong. */
  static async open(options: ConsortOptions): Promise<Consort> {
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
    const request = toInferRequest(
      inputs,
      options,
      (name) => served.config.inputs.find((spec) => spec.name === name)?.datatype,
    )
    if (signal?.aborted) throw new ConsortError('CANCELLED', 'the request was cancelled')

    let cancel!: () => void
    try {
      return await new Promise<InferResult>((resolve, reject) => {
        const running = served.infer(request, {
          onResponse(response) {
            resolve(toInferResult(response))
            response.release()
          },
          onFailure: ({ code, message }) => reject(new ConsortError(code, message)),
        })
        cancel = () => running.cancel()
        signal?.addEventListener('abort', cancel)
      })
    } finally {
      signal?.removeEventListener('abort', cancel)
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

  /** Waits for running requests, cancels those left after `timeoutMs` (30 s by default), and ends the workers. */
  async close({ timeoutMs }: { readonly timeoutMs?: number } = {}): Promise<void> {
    await this.#runtime.close(timeoutMs)
  }
}
