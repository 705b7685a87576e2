// What a load call could make the server run or call, beyond what its operator put in the repository.
import { backendOfDraft, BACKENDS } from '@consort/backends'
import type { ConfigDraft } from '@consort/config'
import { ConsortError } from '@consort/tensor'
import { chooseBackend } from './model-file.ts'
import type { SoundModel } from './source.ts'

/** For a model whose files the call brought. Graphs, weights, tokenizers and labels are data. */
export async function refuseCodeIn({ folder, draft, versions }: SoundModel): Promise<void> {
  refuseReach(draft, undefined)
  if (draft.backend === 'ensemble') return
  for (const version of versions) {
    // With no backend it fails to load, and that says why.
    const backend = await chooseBackend(draft, folder, version).catch(() => undefined)
    if (backend?.runsCode) refuse(draft, `brings a ${backend.name} model`)
  }
}

/** For a config that the call brought. `stored` is the one in the repository, whose choices may be repeated. */
export function refuseReach(draft: ConfigDraft, stored: ConfigDraft | undefined): void {
  const named = backendOfDraft(draft)
  // A config that names no backend may get any that is guessed from its files.
  for (const backend of named ? [named] : BACKENDS.filter(({ isGuessed }) => isGuessed)) {
    const reach = backend.reach?.(draft, stored)
    if (reach) refuse(draft, reach)
  }
}

function refuse({ name }: ConfigDraft, what: string): never {
  const fix = 'put it in the repository, or start the server with --allow-code-upload'
  throw new ConsortError('UNSUPPORTED', `the load call for '${name}' ${what}: ${fix}`)
}
