// What a backend is to the coordinator. Each folder's `definition.ts` has one, and `registry.ts` lists them.
import type { BackendRules, ConfigDraft, FileSignature, ModelConfig } from '@consort/config'
import type { AddressStatus, ConfigJson, MetricFamily } from '@consort/protocol'
import type { Backend } from '@consort/scheduler'
import type { Environment, Opened, Outage, Warmup, Workers } from '@consort/workers'
import type { DeviceNeeds, PlacedInstance } from './devices/placement.ts'
import type { LoadProblem } from './problem.ts'
import type { Requirement } from './python/requirements.ts'

export interface BackendDefinition extends BackendRules, DeviceNeeds {
  /** Whether its files are a program, which a load call may not bring. */
  readonly runsCode?: boolean
  /** Whether its files may lie in the model's folder, for all versions, so that it needs no version folder. */
  readonly isVersionless?: boolean
  /** The names that its file may have under this config, in order, where those are not just `files`. */
  filesFor?(draft: ConfigDraft): readonly string[]
  /** The model's file, where its config names a folder. */
  readonly fileInFolder?: string
  /** All the Python packages that its models may need, for the doctor. */
  readonly packages?: readonly Requirement[]
  /** The paths of the other files that the model's file names. */
  weightFiles?(path: string): string[]
  /** Says what a config makes the server run or call, unless the one that is `stored` in the repository does so too. */
  reach?(draft: ConfigDraft, stored: ConfigDraft | undefined): string | undefined
  /** As much of opening a model as its files allow, with no worker and none of its code. Throws if they are of no use. */
  inspect(model: ModelSource): Promise<Inspection>
  /** Called once for each server, before its first model of any backend that has this very function. */
  readonly createLoader: (context: LoaderContext) => Loader
}

/** One version of a model, and where it is to run. */
export interface ModelSource {
  readonly draft: ConfigDraft
  readonly version: number
  /** The model's folder. */
  readonly directory: string
  /** Of its file, or empty if it has none. */
  readonly path: string
  readonly instances: readonly PlacedInstance[]
  /** The config so far, in the form of the final one. Undefined if auto-completion is off. */
  readonly incomplete: ConfigJson | undefined
}

export interface ModelLoad extends ModelSource {
  /** Gives up the load. */
  readonly signal?: AbortSignal | undefined
  /** For a backend that runs code: throws if the version's code or weights have changed since it was loaded. */
  checkUnchanged(): Promise<void>
}

export interface Inspection {
  readonly file?: FileSignature
  /** Why loading may give it another config than its files do. */
  readonly doubt?: string | undefined
  /** Whether it takes several requests in one call. */
  readonly runsBatches: boolean
  /** What opening it would throw, and which leaves its config as it is. */
  readonly problems?: readonly unknown[]
  /** What this machine lacks in order to serve it. `python` is as in `LoaderContext`. */
  findLack?(python: string | undefined): Promise<LoadProblem | undefined>
  /** Throws what starting it would. */
  check?(config: ModelConfig): void
}

export interface LoaderContext extends Environment {
  readonly workers: Workers
  readonly cores: number
  /** The interpreter for Python models that name no environment of their own. */
  readonly python: string | undefined
  /** Model control for a script. Gives whether the model is ready, if that was the question. */
  control(request: ControlRequest, script: Script): Promise<boolean>
}

export type ControlRequest = { readonly model: string } & (
  | { readonly action: 'load'; readonly config?: string | undefined; readonly files?: Record<string, Uint8Array> }
  | { readonly action: 'unload'; readonly dependents: boolean }
  /** -1 is the highest. */
  | { readonly action: 'ready'; readonly version: number }
)

/** The model whose code asks. */
export interface Script {
  readonly model: string
  readonly isLoading: boolean
}

export interface Loader {
  open(model: ModelLoad): Promise<OpenModel>
  metrics?(): MetricFamily[]
  /** Comes after its workers have ended. */
  stop?(): Promise<void>
}

/** A model whose files have been read, which is what completing its config takes. */
export interface OpenModel extends Pick<Opened, 'file' | 'amended'> {
  /** Initialises and warms up every instance. A stateful model gets a backend for each, and any other one for all. */
  start(config: ModelConfig, warmups: readonly Warmup[]): Promise<Backend[]>
  /** Undefined unless an instance has been lost, and none can take its place. */
  outage(): Outage | undefined
  close(): Promise<void>
  /** Of a model that runs on other servers. */
  readonly addresses?: (() => AddressStatus[]) | undefined
}
