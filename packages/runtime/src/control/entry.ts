// What is known of each model that has been asked for.
import type { Source } from '../repository/source.ts'

export type State =
  /** Its first load, or its first since an unload, is under way. */
  | { readonly kind: 'loading'; readonly versions: readonly number[] }
  | { readonly kind: 'ready' }
  /** What it had before goes on serving, if it had anything. */
  | { readonly kind: 'failed'; readonly reason: string }
  /** An ensemble that comes back when its steps do. */
  | { readonly kind: 'lacks a step'; readonly reason: string }
  | { readonly kind: 'unloaded' }

export class Entry {
  readonly name: string
  state: State = { kind: 'loading', versions: [] }
  /** Whether it was asked for by name, and not only as a step. */
  isNamed = false
  /** What its versions were last loaded from. */
  source: Source | undefined
  /** An ensemble's newest sound config, while that does not fit its steps. */
  pending: Source | undefined
  /** Why the newest edit of an ensemble is unsound, which no change to a step mends. */
  editFailure: string | undefined
  /** The versions that it last served. */
  versions: readonly number[] = []
  /** Load calls that are bringing an ensemble's steps. Meanwhile it stays as it is. */
  loadsUnderWay = 0

  constructor(name: string) {
    this.name = name
  }

  get steps(): string[] {
    return [this.source, this.pending].flatMap((source) => source?.model?.draft.stepModels ?? [])
  }
}
