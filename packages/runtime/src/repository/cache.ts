// The response cache takes a flag and a field. These say when one of them is missing.
import type { ConfigDraft, Diagnostic, ModelConfig } from '@consort/config'
import type { SchedulerContext } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'

export function checkCacheFlag(draft: ConfigDraft, { cached }: ModelConfig, hasCache: boolean): Diagnostic[] {
  if (!cached || hasCache) return []
  return [
    draft.diagnostic('warning', `'response_cache' has no effect without --cache-config`, ['response_cache'], {
      code: 'no-cache',
    }),
  ]
}

export function checkCacheUse(
  models: readonly { config: ModelConfig }[],
  { cache }: SchedulerContext,
  log: Logger,
): void {
  if (!cache || models.length === 0 || models.some(({ config }) => config.cached)) return
  log.warn({}, `--cache-config is set, but no loaded model enables 'response_cache'`)
}
