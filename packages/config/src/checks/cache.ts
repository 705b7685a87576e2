import type { ModelConfig } from '../model.ts'
import type { Report } from '../report.ts'

/** A cache needs one answer, which follows from the request alone. */
export function checkCacheable({ cached, decoupled, stateful, platform }: ModelConfig, report: Report): void {
  if (!cached || !(decoupled || stateful)) return
  const kind = decoupled ? 'decoupled' : 'stateful'
  const subject = platform === 'ensemble' ? `an ensemble with a ${kind} step` : `a ${kind} model`
  const reason = decoupled ? 'its answer is a stream' : 'its answer depends on earlier requests'
  report.error(['response_cache'], `'response_cache' cannot be enabled for ${subject}, since ${reason}`)
}
