import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Files } from '../generate/folder.ts'
import { writeAtomically } from './files.ts'
import { DownloadError, type Hub } from './hub.ts'

/** The files of some examples that are not committed. */
export interface Example {
  /** The ensembles and scripts that need them. */
  readonly pipelines: readonly [string, ...string[]]
  /** The models that are there for these pipelines. */
  readonly steps: readonly string[]
  /** Models of earlier examples that these use too. */
  readonly needs?: readonly string[]
  readonly needsPython?: boolean
  /** Anything but code and downloads that the files are made from. They are built again when it changes. */
  readonly madeFrom?: string
  /** Gives the files by their paths in the model repository. */
  build(hub: Hub): Promise<Files>
}

export interface Workspace {
  readonly repository: string
  readonly stampDirectory: string
  readonly hub: Hub
  /** Changes whenever the code that builds the examples does. */
  readonly recipe: string
}

export type Outcome = { state: 'fresh' | 'built' } | { state: 'missing'; reason: string }

/** What a build left behind. Sizes and times show a change without reading the weights again. */
interface Stamp {
  recipe: string
  files: Record<string, string | undefined>
}

/** Builds `example`, unless this recipe has already and its files are untouched. */
export async function prepare(example: Example, workspace: Workspace): Promise<Outcome> {
  const { repository, hub } = workspace
  const recipe = createHash('sha256')
    .update(workspace.recipe)
    .update(example.madeFrom ?? '')
    .digest('hex')
  const stampPath = join(workspace.stampDirectory, `${example.pipelines[0]}.json`)
  const last: Stamp | undefined = existsSync(stampPath) ? JSON.parse(readFileSync(stampPath, 'utf8')) : undefined
  if (last && isFresh(last, repository, recipe)) return { state: 'fresh' }

  let files: Files
  try {
    files = await example.build(hub)
  } catch (error) {
    if (error instanceof DownloadError) return { state: 'missing', reason: error.message }
    throw error
  }
  const stamp: Stamp = { recipe, files: {} }
  for (const [file, content] of Object.entries(files)) {
    writeAtomically(join(repository, file), content)
    stamp.files[file] = fingerprint(join(repository, file))
  }
  // Git leaves a built file where it is when its model is deleted, and the server would take the folder for a model.
  for (const [file, built] of Object.entries(last?.files ?? {})) {
    if (!(file in files) && fingerprint(join(repository, file)) === built) remove(repository, file)
  }
  writeAtomically(stampPath, JSON.stringify(stamp))
  return { state: 'built' }
}

function isFresh(stamp: Stamp, repository: string, recipe: string): boolean {
  return (
    stamp.recipe === recipe &&
    Object.entries(stamp.files).every(([file, expected]) => fingerprint(join(repository, file)) === expected)
  )
}

/** Also removes the folders that this leaves empty. */
function remove(repository: string, file: string): void {
  rmSync(join(repository, file))
  for (let folder = dirname(file); folder !== '.'; folder = dirname(folder)) {
    if (readdirSync(join(repository, folder)).length === 0) rmdirSync(join(repository, folder))
  }
}

function fingerprint(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false })
  return stats && `${stats.size} bytes at ${stats.mtimeMs}`
}
