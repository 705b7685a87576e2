// Every field that parses but that the server does not act on.
import type { Source } from '../draft.ts'
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import { subjectOf } from '../subject.ts'
import type { Path } from '../text/places.ts'

/** Leaving these out would change a model's answers. `*` is each item of a list. */
const REFUSED = [
  'input.*.is_shape_tensor',
  'input.*.is_non_linear_format_io',
  'output.*.is_shape_tensor',
  'output.*.is_non_linear_format_io',
  'ensemble_scheduling.step.*.model_namespace',
  'model_operations.op_library_filename',
]

/** These bear only on speed or monitoring. */
const IGNORED = [
  'cc_model_filenames',
  'sequence_batching.state.*.use_same_buffer_for_input_output',
  'sequence_batching.state.*.use_growable_memory',
  'instance_group.*.rate_limiter',
  'instance_group.*.secondary_devices',
  'instance_group.*.profile',
  'instance_group.*.host_policy',
  'optimization.priority',
  'optimization.cuda.busy_wait_events',
  'optimization.cuda.output_copy_stream',
  'optimization.cuda.graph_spec.*.graph_lower_bound',
  'optimization.cuda.graph_spec.*.input',
  'optimization.input_pinned_memory',
  'optimization.output_pinned_memory',
  'optimization.gather_kernel_buffer_threshold',
  'optimization.eager_batching',
]

export function checkRefused(message: ConfigMessage, report: Report): void {
  for (const pattern of REFUSED) {
    for (const path of findUses(message, pattern.split('.'), [])) {
      const { subject, tensor } = subjectOf(message, path)
      const field = `'${nameOf(pattern)}'${subject ? ` of ${subject}` : ''}`
      const text = `${field} is not supported, and ignoring it could change the model's answers`
      report.error(path, text, { tensor, fix: 'remove it, if the model is right without it' })
    }
  }
}

export function checkIgnored(message: ConfigMessage, report: Report): void {
  for (const pattern of IGNORED) {
    const path = findUses(message, pattern.split('.'), []).find((use) => report.places.has(use))
    if (path)
      report.warning('no-effect', path, `'${nameOf(pattern)}' has no effect in Consort and is ignored`, {
        fix: 'remove it, unless Triton serves this config too',
      })
  }
}

export function checkBackend({ message, rules }: Source, report: Report): void {
  rules?.check?.(message, report)
  const runtimes = rules ? [`libtriton_${rules.name}.so`, ...(rules.runtimes ?? [])] : []
  if (message.runtime && (rules || message.ensemble_scheduling) && !runtimes.includes(message.runtime)) {
    const text = `the runtime '${message.runtime}' is not supported, and ignoring it could change the model's answers`
    report.error(['runtime'], text, { fix: 'remove it, if the model is right without it' })
  }
  if (rules ? rules.optimizes : !message.ensemble_scheduling) return
  const { graph, cuda, execution_accelerators: accelerators } = message.optimization ?? {}
  for (const field of [graph?.level && 'graph', cuda?.graphs && 'cuda', accelerators && 'execution_accelerators']) {
    const subject = rules ? `a ${rules.name} model` : 'an ensemble'
    if (field)
      report.warning('no-effect', ['optimization', field], `'optimization.${field}' has no effect on ${subject}`)
  }
}

function nameOf(pattern: string): string {
  return pattern.replace(/^.*\*\./, '')
}

/** The places where the config sets a field to something other than its default. */
function findUses(value: unknown, [name, ...rest]: readonly string[], path: Path): Path[] {
  if (!value) return []
  if (name === undefined) {
    const isDefault = value === 'PRIORITY_DEFAULT' || (Array.isArray(value) && value.length === 0)
    return isDefault ? [] : [path]
  }
  if (name === '*') return (value as unknown[]).flatMap((item, index) => findUses(item, rest, [...path, index]))
  return findUses((value as Record<string, unknown>)[name], rest, [...path, name])
}
