import { inspect, type InspectedModel, type InspectOptions } from '@consort/runtime'
import { messageOf } from '@consort/tensor'
import { paintFor } from '../terminal.ts'
import { allowedByFlags, allowedInConfig, isAllowed } from './allow.ts'
import { renderReport } from './render.ts'
import { toEntry, toReport, type Entry } from './report.ts'

export interface CheckFlags {
  readonly strict?: boolean
  readonly allow?: readonly string[]
  readonly all?: boolean
  readonly json?: boolean
}

/** Gives the exit status. */
export async function check(options: InspectOptions, flags: CheckFlags): Promise<number> {
  const allowed = allowedByFlags(flags.allow ?? [])
  const { models, entries } = await gather(options, allowed).catch((error: unknown) => ({
    models: new Map<string, InspectedModel>(),
    entries: [toEntry({ severity: 'error', message: messageOf(error) })],
  }))
  const report = toReport([...models.values()], entries, flags.strict)
  const view = { paint: paintFor(process.stdout), textOf: (name: string) => models.get(name)?.text }
  console.log(flags.json ? JSON.stringify(report, undefined, 2) : renderReport(report, view, flags.all ?? false))
  return report.ok ? 0 : 1
}

async function gather(options: InspectOptions, allowed: readonly string[]) {
  const { models, strays } = await inspect(options)
  const entries: Entry[] = strays.filter((stray) => !isAllowed(stray, allowed)).map(toEntry)
  for (const { text, findings } of models.values()) {
    const allowedHere = [...allowed, ...allowedInConfig(text)]
    entries.push(...findings.filter((finding) => !isAllowed(finding, allowedHere)).map(toEntry))
  }
  if (models.size === 0 && !allowed.includes('no-models')) {
    const fix = 'name the folder that has a subfolder for each model'
    entries.push(toEntry({ severity: 'warning', code: 'no-models', message: 'no model was found', fix }))
  }
  return { models, entries }
}
