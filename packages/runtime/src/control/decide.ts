// What to load, keep and unload. Nothing here reads a file or changes anything.
import { sep } from 'node:path'
import { changedPaths } from '../repository/marks.ts'
import type { Source } from '../repository/source.ts'
import type { Entry } from './entry.ts'

export interface VersionPlan {
  readonly load: readonly number[]
  readonly keep: readonly number[]
}

/** Of the versions that are `serving` from `before`, one stays if nothing has changed but other versions' folders. */
export function decideVersions(before: Source | undefined, serving: readonly number[], after: Source): VersionPlan {
  const { folder, versions } = after.model!
  const was = before?.model?.folder
  if (!before || was?.directory !== folder.directory || was.text !== folder.text) return { load: versions, keep: [] }
  const places = changedPaths(before.marks, after.marks).map((path) => path.split(sep)[0]!)
  const isIntact = (version: number): boolean =>
    serving.includes(version) && places.every((place) => /^\d+$/.test(place) && place !== String(version))
  return { load: versions.filter((version) => !isIntact(version)), keep: versions.filter(isIntact) }
}

type Member = Pick<Entry, 'name' | 'isNamed' | 'steps'>

/** With `dependents`, also the steps below `name` that nobody asked for by name and that nothing else of `wanted` uses. */
export function decideUnload(wanted: readonly Member[], name: string, dependents: boolean): string[] {
  const going = new Set([name])
  if (!dependents) return [...going]
  for (const above of going) {
    const steps = wanted.find((member) => member.name === above)?.steps ?? []
    for (const step of wanted.filter((member) => steps.includes(member.name) && !member.isNamed)) {
      if (wanted.every((user) => going.has(user.name) || !user.steps.includes(step.name))) going.add(step.name)
    }
  }
  return [...going]
}

/** For an ensemble that no longer fits its steps. Nobody is told of a poll's outcome, so a poll takes nothing away. */
export function decideMisfit(facts: {
  readonly isPolling: boolean
  readonly isServing: boolean
  readonly isStepUnloaded: boolean
}): 'keep the old steps' | 'wait for the step' | 'fail' {
  if (facts.isStepUnloaded) return 'wait for the step'
  return facts.isPolling && facts.isServing ? 'keep the old steps' : 'fail'
}
