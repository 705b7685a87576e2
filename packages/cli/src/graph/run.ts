import { didYouMean, graphOf, type Compiled } from '@consort/config'
import { compiledOf, inspect, type Inspection, type InspectedModel, type InspectOptions } from '@consort/runtime'
import { renderEntry } from '../check/render.ts'
import { toEntry } from '../check/report.ts'
import { listed } from '../format.ts'
import { paintFor, printable } from '../terminal.ts'
import { drawMermaid } from './mermaid.ts'
import { drawText } from './text.ts'

export interface GraphFlags {
  readonly format: 'text' | 'mermaid' | 'json'
}

type Models = Inspection['models']

const DEFAULT_COLUMNS = 80
const MOST_SUGGESTED = 12

/** Gives the exit status. An ensemble can be drawn before its steps' weights are there, so only its wiring must be sound. */
export async function graph(options: InspectOptions, name: string, { format }: GraphFlags): Promise<number> {
  const { models } = await inspect(options)
  const model = findEnsemble(models, name)
  const ensemble = compiledOf(model)
  if (!ensemble || model.state !== 'sound') explain(models, model)
  if (!ensemble) throw new Error(printable(`'${name}' cannot be drawn, for the reasons above`))

  if (format === 'json') console.log(JSON.stringify(describe(ensemble), undefined, 2))
  else if (format === 'mermaid') console.log(drawMermaid(describe(ensemble)))
  else {
    const all = new Set([ensemble])
    for (const { steps } of all) for (const step of steps) if (step.plan) all.add(step)
    const [paint, columns] = [paintFor(process.stdout), process.stdout.columns || DEFAULT_COLUMNS]
    console.log([...all].map((each) => drawText(describe(each), paint, columns)).join('\n\n\n'))
  }
  return 0
}

function describe({ config, plan, steps }: Compiled) {
  return graphOf(
    config,
    plan!,
    steps.map((step) => step.config),
  )
}

function findEnsemble(models: Models, name: string): InspectedModel {
  const model = models.get(name)
  // A config that cannot be read may be an ensemble's, and its errors say more than a guess would.
  if (model && model.stepModels?.length !== 0) return model
  const ensembles = [...models.values()].filter(({ stepModels }) => stepModels?.length)
  const names = ensembles.map((one) => one.name)
  const users = ensembles.filter(({ stepModels }) => stepModels!.includes(name)).map((one) => one.name)
  const hint =
    (users.length > 0 && `; it is a step of ${listed(users, MOST_SUGGESTED)}`) ||
    didYouMean(name, names) ||
    (names.length > 0 ? `; the ensembles are ${listed(names, MOST_SUGGESTED)}` : '; the repository has no ensemble')
  throw new Error(printable((model ? `model '${name}' is not an ensemble` : `there is no model '${name}'`) + hint))
}

/** Writes the errors and notes of an ensemble and of all that is below it. */
function explain(models: Models, ensemble: InspectedModel): void {
  const below = new Set([ensemble])
  for (const { stepModels = [] } of below)
    for (const step of stepModels.flatMap((name) => models.get(name) ?? [])) below.add(step)
  const view = { paint: paintFor(process.stderr), textOf: (name: string) => models.get(name)?.text }
  for (const finding of [...below].flatMap(({ findings }) => findings)) {
    if (finding.severity !== 'warning') console.error(`${renderEntry(toEntry(finding), view)}\n`)
  }
}
