// A merged session is built from the steps' files some time after they were loaded, and must not be built from others.
import { statSync } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'

/** By path, what tells a file from any that may take its place. */
export type Stamps = ReadonlyMap<string, string>

function stampOf({ ino, size, mtimeMs }: { ino: number; size: number; mtimeMs: number }): string {
  return `${ino} ${size} ${mtimeMs}`
}

/** Leaves out what it cannot read, since the load that follows has the better error. */
export async function stampFiles(directory: string): Promise<Stamps> {
  const stamps = new Map<string, string>()
  const names = await readdir(directory, { recursive: true }).catch(() => [])
  const paths = names.map((name) => join(directory, name))
  await Promise.allSettled(paths.map(async (path) => stamps.set(path, stampOf(await stat(path)))))
  return stamps
}

export function hasChanged(path: string, stamps: Stamps): boolean {
  const now = statSync(path, { throwIfNoEntry: false })
  return !now || stampOf(now) !== stamps.get(path)
}
