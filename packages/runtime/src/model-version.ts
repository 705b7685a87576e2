import type { OpenModel } from '@consort/backends'
import type { ModelConfig, TensorSpec } from '@consort/config'
import type { Graph, InferRequest, LoadedStatus, ModelMetadata, Sequence, TensorMetadata } from '@consort/protocol'
import { Ensemble, Overload, type OverloadState } from '@consort/scheduler'
import { toFailure, type Failure } from '@consort/tensor'
import type { Outage } from '@consort/workers'
import { inferForDebugging } from './debug/infer.ts'
import { Exchange, type Gateway, type ModelGateway, type Target } from './exchange.ts'
import type { Cancellable, InferListener, RequestHeaders, ServedModel } from './service.ts'
import { statusOf } from './status.ts'

export interface LoadedVersion extends Target, Pick<OpenModel, 'addresses'> {
  readonly loadSeconds: number
  /** For each step of an ensemble, the version that it runs and holds. */
  readonly steps: readonly LoadedVersion[]
  /** Of its own workers, which an ensemble does not have. */
  outage?(): Outage | undefined
  /** Frees it now, whoever holds it. */
  close(): Promise<void>
}

/** The worst at any depth. */
export function outageOf(loaded: LoadedVersion): Outage | undefined {
  const outages = [...new Set(loaded.steps)].flatMap((step) => outageOf(step) ?? [])
  return loaded.outage?.() ?? outages.find(({ isTotal }) => isTotal) ?? outages[0]
}

export interface Router {
  /** Gives only a version that takes new requests. */
  find(name: string, version: number): ModelVersion | undefined
  /** Throws if no version can serve the request. */
  route(asked: ModelVersion, sequence: Sequence | undefined): ModelVersion
}

/** A loaded version as fronts see it. */
export class ModelVersion implements ServedModel {
  readonly config: ModelConfig
  readonly version: number
  readonly loaded: LoadedVersion
  readonly #versions: readonly number[]
  readonly #gateway: ModelGateway
  readonly #router: Router

  /** `versions` are all the loaded ones of its model. */
  constructor(loaded: LoadedVersion, versions: readonly number[], gateway: Gateway, router: Router) {
    this.#router = router
    this.config = loaded.servable.config
    this.version = loaded.version
    this.loaded = loaded
    this.#versions = versions
    this.#gateway = { ...gateway, overload: watchOverload(loaded, gateway), group: gateway.budget.addGroup() }
    gateway.tracing.versions.set(loaded.servable, loaded.version)
  }

  async isReady(): Promise<boolean> {
    return this.#router.find(this.config.name, this.version) !== undefined && this.loaded.servable.isReady()
  }

  metadata(): ModelMetadata {
    const { name, platform, inputs, outputs, maxBatchSize } = this.config
    const describe = ({ name, datatype, dims }: TensorSpec): TensorMetadata => {
      return { name, datatype, shape: maxBatchSize > 0 ? [-1, ...dims] : [...dims] }
    }
    const versions = this.#versions.map(String)
    return { name, versions, platform, inputs: inputs.map(describe), outputs: outputs.map(describe) }
  }

  status(): LoadedStatus {
    const { servable, addresses } = this.loaded
    const outage = outageOf(this.loaded)
    // A problem may quote the far side, paths and tracebacks included.
    const shown = addresses?.().map((one) => ({ ...one, problem: one.problem && this.#gateway.redact(one.problem) }))
    return {
      ...statusOf(servable),
      ...(outage && { outage: outage.isTotal ? 'total' : 'partial' }),
      ...(shown && { addresses: shown }),
    }
  }

  graph(): Graph | undefined {
    const { servable } = this.loaded
    return servable instanceof Ensemble ? servable.graph() : undefined
  }

  shed(byteLength = 0): Failure | undefined {
    const { overload, budget, group } = this.#gateway
    const refusal = budget.refusalIn(group, this.config.name, byteLength)
    if (refusal) overload?.countArrival()
    return refusal ?? overload?.refuse()
  }

  infer(request: InferRequest, listener: InferListener, headers?: RequestHeaders): Cancellable {
    let target: ModelVersion
    try {
      target = this.#router.route(this, request.sequence)
    } catch (error) {
      listener.onFailure(toFailure(error), true)
      return { cancel() {} }
    }
    return target.#start(request, listener, headers)
  }

  #start(request: InferRequest, listener: InferListener, headers: RequestHeaders | undefined): Cancellable {
    const gateway = this.#gateway
    const span = gateway.tracing.isOn ? gateway.tracing.begin(this.loaded.servable, request.id, headers) : undefined
    if (gateway.debugTensors) return inferForDebugging(gateway, this.loaded, request, listener, span)
    return new Exchange(gateway, this.loaded, request, listener).start(request, span)
  }
}

function watchOverload({ servable }: LoadedVersion, { clock, overloadUs, log }: Gateway): Overload | undefined {
  if (overloadUs === 0) return undefined
  const model = servable.config.name
  const onChange = (state: OverloadState): void => {
    if (state === 'normal') return log.info({ model }, `model '${model}' is no longer overloaded`)
    const outcome =
      state === 'deferring' ? 'cannot answer soon is deferred' : 'cannot serve is now refused (--overload-secs)'
    log.warn({ model }, `model '${model}' is overloaded; what it ${outcome}`)
  }
  return Overload.of(servable, { clock, shedAfterUs: overloadUs, onChange })
}
