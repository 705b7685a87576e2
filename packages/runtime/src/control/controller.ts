import { once } from 'node:events'
import type { Script } from '@consort/backends'
import { loadOrder, type Diagnostic } from '@consort/config'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { ConsortOptions } from '../options.ts'
import type { LoadContext } from '../repository/context.ts'
import { readOverride } from '../repository/override.ts'
import { isModelName, type Repositories } from '../repository/scan.ts'
import { readSource, type Source } from '../repository/source.ts'
import type { IndexRow, LoadCall, ModelControl } from '../service.ts'
import { decideUnload } from './decide.ts'
import { distinct, type Ledger } from './ledger.ts'
import { Linker } from './linker.ts'
import { GIVEN_UP, Loader } from './loader.ts'
import { Poller } from './poller.ts'
import { Turns } from './turns.ts'

const DEFAULT_POLL_MS = 15_000
const WATCH_MS = 200
const MOST_WAITING_CALLS = 1024

/** Decides which models are loaded: at the start, on request, or as their files change. */
export class Controller implements ModelControl {
  readonly #repositories: Repositories
  readonly #ledger: Ledger
  readonly #linker: Linker
  readonly #loader: Loader
  readonly #poller: Poller | undefined
  readonly #isExplicit: boolean
  /** Keeps the calls for one name in order. The loader's own turns are for the steps that calls share. */
  readonly #calls = new Turns()
  /** The load calls that run or wait, with their names. */
  readonly #loads = new Map<AbortController, string>()
  #waitingCalls = 0
  #isClosed = false

  constructor(repositories: Repositories, context: LoadContext, ledger: Ledger, options: ConsortOptions) {
    const { watch, modelControlMode: mode = watch ? 'poll' : 'none', repositoryPollMs = DEFAULT_POLL_MS } = options
    this.#repositories = repositories
    this.#ledger = ledger
    this.#isExplicit = mode === 'explicit'
    this.#linker = new Linker(context, ledger, mode === 'poll')
    this.#loader = new Loader(context, ledger, this.#linker, options)
    if (mode !== 'poll') return
    this.#poller = new Poller(repositories, watch ? WATCH_MS : repositoryPollMs, context.log, {
      follow: (names) => this.#follow(names),
      giveUp: (name) => this.#loader.giveUp(name),
      isHealthy: (name) => ledger.find(name)?.state.kind === 'ready',
    })
  }

  /** Loads the first models, and gives all that is wrong with any of them. Throws if a repository cannot be one. */
  async start(loadModels: readonly string[] = []): Promise<Diagnostic[]> {
    const { models, strays } = await this.#repositories.list()
    const names = this.#isExplicit && !loadModels.includes('*') ? loadModels : [...models.keys()]
    await this.#poller?.remember(models)
    const collected = (this.#ledger.collected = [...strays])
    const sources = await this.#withSteps(await this.#read(names))
    const found = new Set(sources.map(({ name }) => name))
    for (const model of names.filter((name) => !found.has(name))) {
      collected.push({ severity: 'error', model, file: '--load-model', message: 'no repository has it' })
    }
    await this.#bring(sources, names, false)
    this.#ledger.collected = undefined
    // Ensembles would be blamed for steps whose loads were given up.
    if (this.#isClosed) return []
    this.#ledger.report(collected)
    await this.#poller?.start()
    return distinct(collected)
  }

  async index(onlyReady = false): Promise<IndexRow[]> {
    const rows = this.#ledger.index([...(await this.#repositories.list()).models.keys()])
    return onlyReady ? rows.filter(({ state }) => state === 'READY') : rows
  }

  async knows(name: string): Promise<boolean> {
    return this.#ledger.find(name) !== undefined || (await this.#repositories.locate(name)).length > 0
  }

  async load(name: string, options: LoadCall = {}, script?: Script): Promise<void> {
    refuseSelf(script, [name])
    this.#checkCall()
    const stopper = new AbortController()
    const givenUp = once(stopper.signal, 'abort').then(() => [GIVEN_UP])
    this.#loads.set(stopper, name)
    const isOverride = options.config !== undefined || Object.keys(options.files ?? {}).length > 0
    // The call itself reports what cannot be read.
    const read = async () => this.#withSteps(await this.#read([name]))
    if (!isOverride && isModelName(name)) this.#loader.giveUpOutdated(read).catch(() => {})
    await this.#call(name, async () => {
      if (!isModelName(name)) throw invalidArgument(`'${name}' cannot be the name of a model's folder`)
      const source = isOverride ? await readOverride(this.#repositories, name, options) : (await this.#read([name]))[0]
      const unread = (why: string) =>
        new ConsortError('INTERNAL', `failed to load '${name}', failed to poll from model repository: ${why}`)
      if (!source) throw unread('no repository has it')
      const wasWanted = this.#ledger.wanted().some((entry) => entry.name === name)
      try {
        const sources = await this.#withSteps([source])
        const names = sources.map(({ name }) => name)
        refuseSelf(script, names)
        // An ensemble's steps go on loading, since others may want them.
        const brought = stopper.signal.aborted ? givenUp : this.#bring(sources, [name], script !== undefined)
        const reasons = (await Promise.race([brought, givenUp])).join('\n')
        if (!reasons) return
        // Nothing is wrong with the model, so its client may try another server.
        if (this.#isClosed) throw new ConsortError('UNAVAILABLE', `the server is shutting down: ${reasons}`)
        // What only the call itself brought has no place in the index, and must not spoil the server's readiness.
        if (isOverride && !wasWanted && !this.#ledger.find(name)?.source) await this.#loader.unload(name)
        throw source.model ? invalidArgument(`load failed for model '${name}': ${reasons}`) : unread(reasons)
      } finally {
        source.scratch?.release()
        if (source.scratch?.isHeld === false) await source.scratch.freed
      }
    }).finally(() => this.#loads.delete(stopper))
  }

  async unload(name: string, dependents = false, script?: Script): Promise<void> {
    refuseSelf(script, [name])
    this.#checkCall()
    for (const [stopper, loading] of this.#loads) if (loading === name) stopper.abort()
    await this.#call(name, async () => {
      const names = decideUnload(this.#ledger.wanted(), name, dependents)
      refuseSelf(script, names)
      for (const each of names) await this.#loader.unload(each)
    })
  }

  /** Gives up the loads that are under way, and starts no more. */
  async close(): Promise<void> {
    this.#isClosed = true
    this.#loader.close()
    await Promise.all([this.#poller?.close(), this.#calls.idle()])
  }

  #checkCall(): void {
    const refuse = (message: string) => new ConsortError('UNAVAILABLE', message)
    if (!this.#isExplicit) {
      throw refuse('explicit model load / unload is not allowed if polling is enabled; see --model-control-mode')
    }
    if (this.#isClosed) throw refuse('the server is shutting down')
    if (this.#waitingCalls === MOST_WAITING_CALLS) throw refuse(`${MOST_WAITING_CALLS} loads and unloads are waiting`)
  }

  async #call(name: string, task: () => Promise<void>): Promise<void> {
    this.#waitingCalls++
    await this.#calls.run(name, task).finally(() => this.#waitingCalls--)
  }

  /** Does what the files of `names` now say, and gives for each a promise of when that is done. */
  async #follow(names: readonly string[]): Promise<Promise<unknown>[]> {
    const sources = await this.#read(names)
    const done = this.#begin(sources, names, false)
    return names.map((name) => done.get(name) ?? this.#loader.unload(name))
  }

  async #read(names: readonly string[]): Promise<Source[]> {
    const read = (name: string) => {
      return readSource(this.#repositories, name, { earlier: this.#ledger.find(name)?.source?.marks })
    }
    return (await Promise.all([...new Set(names)].map(read))).filter((source) => source !== undefined)
  }

  /** A step that a load call gave its config stays as it is. */
  async #withSteps(roots: readonly Source[]): Promise<Source[]> {
    const sources = [...roots]
    const seen = new Set(roots.map(({ name }) => name))
    for (const { model } of sources) {
      const steps = model?.draft.stepModels.filter((step) => !seen.has(step)) ?? []
      for (const step of steps) seen.add(step)
      sources.push(...(await this.#read(steps.filter((step) => !this.#ledger.find(step)?.source?.isOverride))))
    }
    return sources
  }

  /** Gives the reasons of those that failed. */
  async #bring(sources: readonly Source[], named: readonly string[], isFromScript: boolean): Promise<string[]> {
    const done = this.#begin(sources, named, isFromScript)
    return (await Promise.all(done.values())).filter((reason) => reason !== undefined)
  }

  /** Starts all of `sources`. An ensemble among them stays as it is until its steps have loaded or failed. */
  #begin(sources: readonly Source[], named: readonly string[], isFromScript: boolean) {
    const { order, diagnostics: cycles } = loadOrder(sources.flatMap(({ model }) => model?.draft ?? []))
    const done = new Map<string, Promise<string | undefined>>()
    const byName = new Map(sources.map((source) => [source.name, source]))
    const asked = new Set(named)
    for (const source of sources) {
      this.#ledger.want(source).isNamed ||= asked.has(source.name)
      const cycle = cycles.filter(({ model }) => model === source.name)
      const checked = cycle.length > 0 ? { ...source, model: undefined, diagnostics: cycle } : source
      if (checked.model?.draft.backend !== 'ensemble') done.set(source.name, this.#loader.load(checked, isFromScript))
    }
    for (const { name, stepModels } of order.filter(({ backend }) => backend === 'ensemble')) {
      const steps = stepModels.map((step) => done.get(step) ?? this.#loader.settled(step))
      done.set(name, this.#bringEnsemble(byName.get(name)!, steps))
    }
    return done
  }

  async #bringEnsemble(source: Source, steps: readonly Promise<unknown>[]): Promise<string | undefined> {
    const entry = this.#ledger.want(source)
    entry.loadsUnderWay++
    await Promise.all(steps)
    const unsound = this.#ledger.find(entry.name) === entry ? await this.#loader.propose(entry, source) : undefined
    entry.loadsUnderWay--
    if (this.#ledger.find(entry.name) !== entry) return 'it was unloaded while it loaded'
    this.#linker.relink(entry.name, entry)
    return unsound ?? ('reason' in entry.state ? entry.state.reason : undefined)
  }
}

function refuseSelf(script: Script | undefined, names: readonly string[]): void {
  if (!script?.isLoading || !names.includes(script.model)) return
  throw invalidArgument(`model '${script.model}' would wait for itself, since it is still loading`)
}
