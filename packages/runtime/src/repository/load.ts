import { formatDiagnostic, loadOrder, readConfig, selectVersions } from '@consort/config'
import type { ConfigDraft, Diagnostic } from '@consort/config'
import { messageOf } from '@consort/tensor'
import type { LoadContext, Report } from './context.ts'
import { loadEnsemble } from './load-ensemble.ts'
import { loadModel } from './load-model.ts'
import { LoadProblem } from './problem.ts'
import { scanRepositories, type ModelFolder } from './scan.ts'

const LOADS_AT_ONCE = 4

/** Loads into the catalog every model that can be loaded, and gives all that is wrong with any of them, by file and line. */
export async function loadRepositories(repositories: readonly string[], context: LoadContext): Promise<Diagnostic[]> {
  const { folders, diagnostics } = await scanRepositories(repositories)
  const report: Report = (...found) => void diagnostics.push(...found)
  for (const { model } of diagnostics.filter(({ severity }) => severity === 'error')) context.catalog.set(model, [])

  const drafts = new Map<ConfigDraft, ModelFolder>()
  for (const folder of folders) {
    context.catalog.set(folder.name, [])
    const read = readConfig({ model: folder.name, file: folder.file, text: folder.text })
    report(...read.diagnostics)
    if (read.draft) drafts.set(read.draft, folder)
  }
  const sorted = loadOrder([...drafts.keys()])
  report(...sorted.diagnostics)

  const loadEach = async (queue: Iterable<ConfigDraft>): Promise<void> => {
    for (const draft of queue) await loadOne(drafts.get(draft)!, draft, context, report)
  }
  const models = sorted.order.filter(({ backend }) => backend !== 'ensemble').values()
  await Promise.all(Array.from({ length: LOADS_AT_ONCE }, () => loadEach(models)))
  await loadEach(sorted.order.filter(({ backend }) => backend === 'ensemble'))

  // The versions of a model share one config, and so its mistakes.
  const distinct = new Map(diagnostics.map((diagnostic) => [formatDiagnostic(diagnostic), diagnostic]))
  return [...distinct.values()].sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0))
}

async function loadOne(folder: ModelFolder, draft: ConfigDraft, context: LoadContext, report: Report): Promise<void> {
  try {
    const load = draft.backend === 'ensemble' ? loadEnsemble : loadModel
    const loaded = await load(folder, draft, chooseVersions(folder, draft, report), context, report)
    context.catalog.set(draft.name, loaded)
    const versions = loaded.map(({ version }) => version)
    if (loaded.length > 0) context.log.info({ model: draft.name, versions }, `successfully loaded '${draft.name}'`)
  } catch (error) {
    report(draft.diagnostic('error', messageOf(error), error instanceof LoadProblem ? error.path : []))
  }
}

function chooseVersions(folder: ModelFolder, draft: ConfigDraft, report: Report): number[] {
  // An ensemble has no files to put in a version folder, and git does not keep an empty one.
  const available = folder.versions.length === 0 && draft.backend === 'ensemble' ? [1] : folder.versions
  const { versions, missing } = selectVersions(draft.versionPolicy, available)
  if (versions.length === 0) {
    const why = available.length === 0 ? 'it has no version folder such as 1/' : 'its version_policy selects none'
    throw new LoadProblem(`at least one version must be available, but ${why}`, ['version_policy'])
  }
  for (const version of missing) {
    report(draft.diagnostic('warning', `version ${version} is in the policy, but has no folder`, ['version_policy']))
  }
  return versions
}
