import { messageOf, type Logger } from '@consort/tensor'
import { changedPaths, markFiles, type Marks } from '../repository/marks.ts'
import type { Repositories } from '../repository/scan.ts'
import { isAuthored, OwnFiles } from './own-files.ts'

/** A change counts once a second look, this much later, finds the same. */
const SETTLE_MS = 100
/** For how many looks an edit waits for data that is being rewritten, which may be the model's own and never rest. */
const PATIENT_LOOKS = 5
const MOST_NAMED = 5
const LONGEST_TIMER_MS = 2 ** 31 - 1

export interface Follower {
  /** Starts to load or unload each of `names`, and gives for each a promise that never rejects. */
  follow(names: readonly string[]): Promise<Promise<unknown>[]>
  giveUp(name: string): void
  isHealthy(name: string): boolean
}

/** A model's folders, of which there should be one, and its files. With no folder, it is gone. */
interface Sight {
  readonly directories: readonly string[]
  readonly marks: Marks
}

interface Watched {
  /** What was last acted on. */
  acted: Sight
  seen: Sight
  readonly ownFiles: OwnFiles
  /** For how many looks in a row an edit has been held up by such data alone. */
  heldLooks: number
  loading?: Promise<void> | undefined
}

const GONE: Sight = { directories: [], marks: new Map() }

/** Looks at the repositories again and again. Unlike file events, that works through links and on any mount. */
export class Poller {
  readonly #repositories: Repositories
  readonly #intervalMs: number
  readonly #log: Logger
  readonly #follower: Follower
  readonly #watched = new Map<string, Watched>()
  #timer: NodeJS.Timeout | undefined
  #looking: Promise<void> | undefined
  #problem: string | undefined
  #isClosed = false

  constructor(repositories: Repositories, intervalMs: number, log: Logger, follower: Follower) {
    this.#repositories = repositories
    this.#intervalMs = Math.min(intervalMs, LONGEST_TIMER_MS)
    this.#log = log
    this.#follower = follower
  }

  /** For before the first models are read. */
  async remember(models: ReadonlyMap<string, readonly string[]>): Promise<void> {
    for (const [name, directories] of models) {
      const watched = this.#watch(name)
      watched.acted = watched.seen = await see(directories, GONE)
    }
  }

  /** For when they have loaded. */
  async start(): Promise<void> {
    await Promise.all([...this.#watched.keys()].map((name) => this.#noteLoad(name)))
    if (this.#intervalMs > 0) this.#lookIn(this.#intervalMs)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#timer)
    await this.#looking
    for (const { loading } of [...this.#watched.values()]) await loading
  }

  #lookIn(delayMs: number): void {
    if (this.#isClosed) return
    const look = async (): Promise<void> => {
      let isSettled = true
      try {
        isSettled = await this.#look()
        this.#problem = undefined
      } catch (error) {
        // A mount that is away for a moment must not unload every model.
        if (this.#problem !== messageOf(error)) this.#log.error({}, `${messageOf(error)}; the models stay as they are`)
        this.#problem = messageOf(error)
      }
      this.#lookIn(isSettled ? this.#intervalMs : Math.min(SETTLE_MS, this.#intervalMs))
    }
    this.#timer = setTimeout(() => void (this.#looking = look()), delayMs).unref()
  }

  /** Gives false if some files are still changing. */
  async #look(): Promise<boolean> {
    const { models } = await this.#repositories.list()
    const due: string[] = []
    let isSettled = true
    for (const name of new Set([...models.keys(), ...this.#watched.keys()])) {
      const watched = this.#watch(name)
      const { acted, seen, ownFiles, loading } = watched
      const now = (watched.seen = await see(models.get(name) ?? [], seen))
      const hasMoved = String(now.directories) !== String(acted.directories)
      if (loading) {
        const isMended = (path: string) => isAuthored(path) && rewritten(acted.marks, now.marks, path)
        if (hasMoved || ownFiles.edits(acted.marks, now.marks, false).some(isMended)) this.#follower.giveUp(name)
        continue
      }
      const edits = ownFiles.edits(acted.marks, now.marks, !hasMoved && this.#follower.isHealthy(name))
      if (!hasMoved && edits.length === 0) {
        if (now === GONE) this.#watched.delete(name)
        continue
      }
      const moving = changedPaths(seen.marks, now.marks).filter((path) => edits.includes(path))
      const isOldData = (path: string) => acted.marks.has(path) && !isAuthored(path)
      watched.heldLooks = edits.some(isAuthored) && moving.every(isOldData) ? watched.heldLooks + 1 : 0
      const isMoving = moving.length > 0 && watched.heldLooks <= PATIENT_LOOKS
      if (isMoving || String(now.directories) !== String(seen.directories)) {
        isSettled = false
        continue
      }
      if (!hasMoved) this.#log.info({ model: name }, `'${name}' has changed: ${edits.slice(0, MOST_NAMED).join(', ')}`)
      due.push(name)
    }
    if (due.length > 0 && !this.#isClosed) await this.#act(due)
    return isSettled
  }

  async #act(names: readonly string[]): Promise<void> {
    const outcomes = await this.#follower.follow(names)
    names.forEach((name, at) => {
      const watched = this.#watch(name)
      watched.acted = watched.seen
      watched.heldLooks = 0
      watched.loading = outcomes[at]!.then(() => this.#noteLoad(name)).finally(() => (watched.loading = undefined))
    })
  }

  async #noteLoad(name: string): Promise<void> {
    const { acted, ownFiles } = this.#watch(name)
    ownFiles.noteLoad(acted.marks, (await see(acted.directories, acted)).marks, this.#follower.isHealthy(name))
  }

  #watch(name: string): Watched {
    const watched = this.#watched.get(name) ?? { acted: GONE, seen: GONE, ownFiles: new OwnFiles(), heldLooks: 0 }
    this.#watched.set(name, watched)
    return watched
  }
}

async function see(directories: readonly string[], earlier: Sight): Promise<Sight> {
  return directories.length === 0 ? GONE : { directories, marks: await markFiles(directories[0]!, earlier.marks) }
}

/** Whether a file that was there has other content, as far as is known. */
function rewritten(before: Marks, after: Marks, path: string): boolean {
  const old = before.get(path)
  return old !== undefined && (old.digest === undefined || old.digest !== after.get(path)?.digest)
}
