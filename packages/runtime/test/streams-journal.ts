// What happens inside models, whatever their thread or process. They append to one file, so its lines are in the order
// of events, and they wait at a gate for as long as a file with their name and value exists.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { until } from './support.ts'

export function openJournal() {
  const folder = mkdtempSync(join(tmpdir(), 'consort-journal-'))
  const file = join(folder, 'journal')
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }))
  writeFileSync(file, '')

  const lines = () => readFileSync(file, 'utf8').split('\n').slice(0, -1)
  const values = (what) => lines().flatMap((line) => (line.startsWith(`${what} `) ? Number(line.split(' ')[2]) : []))
  const gates = (model, held) => (held.length > 0 ? held : ['all']).map((value) => join(folder, `${model} ${value}`))
  const releaseAll = () => readdirSync(folder).forEach((name) => name !== 'journal' && rmSync(join(folder, name)))
  return {
    folder,
    lines,
    /** `what` is a model and an event, such as `step entered`. */
    values,
    has: (what, count = 1) => until(() => values(what).length >= count, `${count} of '${what}'`),
    /** With no values, the gate holds all. */
    hold: (model, ...held) => gates(model, held).forEach((gate) => writeFileSync(gate, '')),
    release: (model, ...held) => gates(model, held).forEach((gate) => rmSync(gate)),
    releaseAll,
    clear: () => writeFileSync(file, ''),
    /** The most by which one kind of event has ever been ahead of another. */
    lead(ahead, behind) {
      let [lead, most] = [0, 0]
      for (const line of lines()) {
        lead += Number(line.startsWith(`${ahead} `)) - Number(line.startsWith(`${behind} `))
        most = Math.max(most, lead)
      }
      return most
    },
  }
}
