// All that a repository's files tell about whether it would load, and how well it would serve.
import { resolve } from 'node:path'
import { adviseOn, loadOrder, type Diagnostic } from '@consort/config'
import { checkOptions, DEFAULT_MAX_BATCH_SIZE, type ConsortOptions } from '../options.ts'
import { verifyChecksums } from '../repository/checksums.ts'
import { readOutputLabels } from '../repository/labels.ts'
import { versionFailure } from '../repository/plan-model.ts'
import { Repositories, type ModelFolder } from '../repository/scan.ts'
import { checkFolder, type SoundModel } from '../repository/source.ts'
import { inspectBrokenEnsemble, inspectEnsemble } from './ensemble.ts'
import { inspectModel } from './model.ts'
import { compiledOf, isError, type Finding, type InspectContext, type InspectedModel } from './types.ts'

export type InspectOptions = Pick<
  ConsortOptions,
  | 'modelRepository'
  | 'modelConfigName'
  | 'backendDirectory'
  | 'python'
  | 'autoCompleteConfig'
  | 'defaultMaxBatchSize'
  | 'responseCacheSize'
>

export interface Inspection {
  /** By name. */
  readonly models: ReadonlyMap<string, InspectedModel>
  /** A warning for each folder that holds no model. */
  readonly strays: readonly Finding[]
}

/** Starts no worker and runs no model's code. Throws if one of the paths cannot be a repository. */
export async function inspect(options: InspectOptions): Promise<Inspection> {
  checkOptions(options)
  const paths = [...new Set([options.modelRepository].flat().map((path) => resolve(path)))]
  const repositories = new Repositories(paths, options)
  const listing = await repositories.list()

  // Each counts as invalid until it has been inspected, which some never are.
  const models = new Map<string, InspectedModel>()
  const sound = new Map<string, SoundModel>()
  const broken: ModelFolder[] = []
  for (const [name, directories] of listing.models) {
    const { folder, diagnostics: findings } = await repositories.read(name, directories)
    const model = folder && checkFolder(folder, findings)
    if (model) sound.set(name, model)
    else if (folder) broken.push(folder)
    const versions = model?.versions ?? []
    models.set(name, {
      name,
      state: 'invalid',
      text: folder?.text,
      stepModels: model?.draft.stepModels,
      versions,
      compiled: new Map(),
      isInDoubt: false,
      findings: inFileOrder(findings),
    })
  }

  const { order, diagnostics: cycles } = loadOrder([...sound.values()].map(({ draft }) => draft))
  const context: InspectContext = {
    autoComplete: options.autoCompleteConfig ?? true,
    defaultMaxBatchSize: options.defaultMaxBatchSize ?? DEFAULT_MAX_BATCH_SIZE,
    python: options.python,
    hasCache: Boolean(options.responseCacheSize),
    models,
  }
  // An ensemble on a cycle has no place in the order, but may have other errors too.
  for (const name of [...order.map(({ name }) => name), ...cycles.map(({ model }) => model)]) {
    const cycle = cycles.filter(({ model }) => model === name)
    models.set(name, await inspectOne(models.get(name)!, sound.get(name)!, cycle, context))
  }
  for (const folder of broken) {
    const read = models.get(folder.name)!
    const findings = inFileOrder([...read.findings, ...inspectBrokenEnsemble(folder, context)])
    models.set(folder.name, { ...read, findings })
  }
  return { models, strays: listing.strays }
}

async function inspectOne(
  read: InspectedModel,
  model: SoundModel,
  cycle: readonly Diagnostic[],
  context: InspectContext,
): Promise<InspectedModel> {
  const { draft, folder, versions } = model
  const { runsBatches, ...outcome } =
    draft.backend === 'ensemble' ? inspectEnsemble(model, context) : await inspectModel(model, context)
  const findings = [...read.findings, ...cycle, ...outcome.findings]
  await verifyChecksums(model).catch((error: unknown) => findings.push(versionFailure(draft, versions[0]!, error)))
  for (const [index, output] of draft.outputs.entries()) {
    await readOutputLabels(output, index, folder.directory).catch((error: unknown) =>
      findings.push(versionFailure(draft, versions[0]!, error)),
    )
  }
  for (const compiled of outcome.compiled.values()) {
    const advice = adviseOn(compiled, {
      text: folder.text,
      hasVersionFolder: folder.versions.length > 0,
      // Code that completes a config may add the batcher.
      runsBatches: runsBatches && !outcome.isInDoubt,
      latest: (name) => compiledOf(context.models.get(name)),
    })
    findings.push(...advice)
  }

  const isBlocked = draft.stepModels.some((name) =>
    ['invalid', 'blocked'].includes(context.models.get(name)?.state ?? ''),
  )
  const state = findings.some(isError) ? 'invalid' : isBlocked ? 'blocked' : outcome.isInDoubt ? 'uncertain' : 'sound'
  return { ...read, ...outcome, state, findings: inFileOrder(findings) }
}

/** Each version of a model repeats what is wrong with their config. */
function inFileOrder(findings: readonly Finding[]): Finding[] {
  const byText = new Map(findings.map((finding) => [`${finding.line}:${finding.column} ${finding.message}`, finding]))
  return [...byText.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
}
