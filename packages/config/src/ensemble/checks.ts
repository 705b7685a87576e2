// The rules of an ensemble that its own file decides.
import { SIDES, type Side } from '../checks/tensors.ts'
import type { Source } from '../draft.ts'
import { quoteAll, type Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import { Graph, type Step } from './graph.ts'
import { keyHint } from './hints.ts'
import { checkParameters } from './parameters.ts'
import { checkWiring } from './wiring.ts'

export function checkEnsemble(source: Source, report: Report): void {
  const { message } = source
  const { places } = report
  if (places.intact(['platform']) && (message.ensemble_scheduling || places.intact(['ensemble_scheduling']))) {
    checkKind(source, report)
  }
  if (message.ensemble_scheduling === undefined) return
  checkParameters(message, report)

  const graph = new Graph(source)
  const errorsBefore = report.errorCount
  checkSteps(graph, report)
  // Where a name is lost or a step is malformed, the gap in the wiring is that same mistake.
  const namesIntact = SIDES.every((side) =>
    message[side].length > 0
      ? message[side].every((_, index) => places.intact([side, index, 'name']))
      : places.intact([side]),
  )
  if (report.errorCount === errorsBefore && namesIntact && places.intact(['ensemble_scheduling', 'step'])) {
    checkWiring(graph, report)
  }
}

function checkKind({ message }: Source, report: Report): void {
  const { platform, backend, ensemble_scheduling: scheduling } = message
  if (scheduling === undefined) {
    if (platform !== 'ensemble' && backend !== 'ensemble') return
    const path = [platform === 'ensemble' ? 'platform' : 'backend']
    return report.error(
      path,
      `ensemble scheduling must be set for an ensemble: list its steps in 'ensemble_scheduling'`,
    )
  }
  if (platform !== 'ensemble' && backend !== 'ensemble') {
    const text = `ensemble scheduling cannot be set unless 'platform' is 'ensemble', but it is ${platform ? `'${platform}'` : 'missing'}`
    return report.error([platform ? 'platform' : 'ensemble_scheduling'], text)
  }
  if (backend !== '') {
    report.error(['backend'], `an ensemble must have platform 'ensemble' and empty backend type, but has '${backend}'`)
  }
  const forbid = (field: string, verb: string) =>
    report.error([field], `'${field}' ${verb} be specified for ensemble '${message.name}': set it on its step models`)
  if (message.instance_group.length > 0) forbid('instance_group', 'should not')
  if (message.optimization) forbid('optimization', 'should not')
  if (message.model_warmup.length > 0) forbid('model_warmup', 'can not')
  if (message.default_model_filename !== '') {
    report.warning('no-effect', ['default_model_filename'], `'default_model_filename' has no effect on an ensemble`)
  }
}

export function checkSteps(graph: Graph, report: Report): void {
  const { steps, writers, inputs } = graph
  const mayBranch = steps.some(
    ({ flags, path }) => flags.length > 0 || !report.places.intact([...path, 'when'], [...path, 'unless']),
  )
  if (steps.length === 0 && report.places.intact(['ensemble_scheduling', 'step'])) {
    report.error(['ensemble_scheduling'], `an ensemble must specify 'step' at least once`)
  }
  for (const step of steps) {
    const fail = (field: string, text: string, fix: string) => {
      const path = [...step.path, field]
      if (report.places.intact(path)) report.error(path, `${step.label} ${text}`, { fix })
    }
    if (step.model === '') fail('model_name', `must specify 'model_name'`, `name a model's folder in it`)
    if (step.version < -1)
      fail(
        'model_version',
        `has 'model_version' ${step.version}, but -1, the latest, is the least`,
        'write -1, or a version',
      )
    if (step.inputs.length === 0) fail('input_map', `must specify 'input_map'`, mapFix('input'))
    if (step.outputs.length === 0) fail('output_map', `must specify 'output_map'`, mapFix('output'))

    for (const { port, tensor, path } of [...step.inputs, ...step.outputs, ...step.fallbacks]) {
      if ((port === '' || tensor === '') && report.places.intact(path)) {
        report.error(path, `${step.label} must give each entry of '${path.at(-2)}' a 'key' and a 'value'`)
      }
    }
    checkOwnFields(graph, step, report)
    for (const link of step.outputs) {
      const { tensor, path } = link
      // Whether steps with conditions write the same rows is seen once the wiring is known to be sound.
      const first = writers.get(tensor)!.find((other) => !mayBranch || other.step === step)!
      if (tensor === '' || (first === link && !inputs.includes(tensor))) continue
      const cause =
        first === link
          ? 'it is an input of the ensemble, and a tensor has one source'
          : `so does ${first.step.label}, and a tensor can appear in an output map only once`
      report.error(path, `${step.label} writes tensor '${tensor}', but ${cause}`, {
        tensor,
        fix: 'give it another name here',
      })
    }
  }
}

function mapFix(side: Side): string {
  return `add ${side}_map { key: "the model's ${side}" value: "the ensemble's tensor" }`
}

/** `for_each` and `otherwise` refer to the step's maps, and a flag must have a name. */
function checkOwnFields(graph: Graph, step: Step, report: Report): void {
  const { places } = report
  for (const role of ['when', 'unless']) {
    const path = [...step.path, role]
    if (places.has(path) && places.intact(path) && !step.flags.some((flag) => flag.role === role)) {
      report.error(path, `${step.label} must name a tensor in '${role}'`)
    }
  }
  if (!places.intact([...step.path, 'input_map'], [...step.path, 'output_map'])) return

  const read = step.inputs.map(({ tensor }) => tensor)
  step.sliced.forEach((tensor, index) => {
    if (read.includes(tensor)) return
    const byKey = step.inputs.find(({ port }) => port === tensor)
    const hint = byKey ? keyHint(graph, byKey) : didYouMean(tensor, read)
    const text = `${step.label} has tensor '${tensor}' in 'for_each', but its 'input_map' reads ${quoteAll(read)}`
    report.error([...step.path, 'for_each', index], text + hint, { tensor })
  })
  const ports = step.outputs.map(({ port }) => port)
  for (const { port, path } of step.fallbacks) {
    if (port === '' || ports.includes(port)) continue
    const byValue = step.outputs.find(({ tensor }) => tensor === port)
    const hint = byValue ? `; did you mean '${byValue.port}', the model's name for it?` : didYouMean(port, ports)
    const text = `${step.label} has key '${port}' in 'otherwise', but the keys of its 'output_map' are ${quoteAll(ports)}`
    report.error(path, text + hint)
  }
}
