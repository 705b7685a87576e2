// `consort add`: a model's folders join a repository, all of them or none.
import { lstatSync, renameSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { build } from './build.ts'
import { linkOrCopy } from './chat.ts'
import type { Context } from './context.ts'
import type { ModelFolders } from './folders.ts'
import { checkName, type Source } from './source.ts'
import type { Task } from './task.ts'

export interface Added {
  readonly task: Task
  /** The model's own is the last. */
  readonly folders: readonly string[]
}

export async function addModel(source: Source, repository: string, name: string, context: Context): Promise<Added> {
  checkName(name)
  checkFree(repository, [name])
  let folders: readonly string[] = []
  const publish = (written: ModelFolders): void => {
    moveAll(written, repository)
    folders = written.names
  }
  const task = await build({ source, name, parent: resolve(repository), placeGguf: linkOrCopy, publish }, context)
  return { task, folders }
}

function checkFree(repository: string, names: readonly string[]): void {
  const taken = names.map((name) => join(repository, name)).find((path) => lstatSync(path, { throwIfNoEntry: false }))
  if (taken) throw new Error(`${taken} exists already. Remove it, or choose another name with --as`)
}

/**
 * An ensemble moves after its steps, so a server that polls never sees it without them. No signal's handler can run
 * between the moves, and a rename never replaces a folder that has files, such as one that another `add` has just made.
 */
function moveAll({ repository: from, names }: ModelFolders, to: string): void {
  checkFree(to, names)
  const moved: string[] = []
  try {
    for (const name of names) {
      renameSync(join(from, name), join(to, name))
      moved.unshift(name)
    }
  } catch (error) {
    for (const name of moved) renameSync(join(to, name), join(from, name))
    checkFree(to, names)
    throw error
  }
}
