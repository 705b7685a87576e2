// Which requests are traced: the server's settings, and those that single models have in their place.

export type TraceLevel = 'OFF' | 'TIMESTAMPS' | 'TENSORS'

export interface TraceSettings {
  /** OFF stands alone. */
  readonly level: readonly TraceLevel[]
  /** One request in so many is traced. With 0, only those that bring a sampled parent are. */
  readonly rate: number
  /** How many more the rate may pick; -1 is no limit. */
  readonly count: number
  /** Kept only to be reported, since no trace file is written. */
  readonly logFrequency: number
}

/** Null takes a model back to the server's setting, and the server back to the one that it started with. */
export type TraceChanges = { readonly [Name in keyof TraceSettings]?: TraceSettings[Name] | null }

export interface TraceStatus extends TraceSettings {
  readonly mode: 'triton' | 'opentelemetry'
  readonly file: string
}

/** With no model, the settings are the server's. */
export interface TraceControl {
  status(model: string | undefined): TraceStatus
  /** They are in effect when it resolves. */
  change(model: string | undefined, changes: TraceChanges): Promise<void>
}

export const TRACE_DEFAULTS: TraceSettings = { level: ['OFF'], rate: 1000, count: -1, logFrequency: 0 }

/** Settings that differ from a parent's. A count runs down, and requests are numbered, where the setting was made. */
export class Scope {
  #own: { -readonly [Name in keyof TraceSettings]?: TraceSettings[Name] }
  #requests = 0
  readonly #parent: Scope | undefined
  readonly #initial: Partial<TraceSettings>

  constructor(base: Scope | TraceSettings) {
    this.#parent = base instanceof Scope ? base : undefined
    this.#initial = base instanceof Scope ? {} : base
    this.#own = { ...this.#initial }
  }

  get settings(): TraceSettings {
    return { ...this.#parent?.settings, ...this.#own } as TraceSettings
  }

  get isOn(): boolean {
    return this.#ownerOf('level').#own.level![0] !== 'OFF'
  }

  get isEmpty(): boolean {
    return Object.keys(this.#own).length === 0
  }

  change(changes: TraceChanges): void {
    const kept = Object.entries({ ...this.#own, ...changes }).filter(([, value]) => value !== null)
    this.#own = { ...this.#initial, ...Object.fromEntries(kept) }
    if ('rate' in changes) this.#requests = 0
  }

  /** Numbers a request, and says whether the rate picks it. */
  picks(): boolean {
    const owner = this.#ownerOf('rate')
    const rate = owner.#own.rate!
    return rate > 0 && this.#ownerOf('count').#own.count !== 0 && ++owner.#requests % rate === 0
  }

  countDown(): void {
    const own = this.#ownerOf('count').#own
    if (own.count! > 0) own.count!--
  }

  #ownerOf(name: keyof TraceSettings): Scope {
    return name in this.#own ? this : this.#parent!
  }
}
