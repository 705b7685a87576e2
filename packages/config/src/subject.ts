// How messages name the step or tensor that a field belongs to.
import type { ConfigMessage } from './message.ts'
import type { Path } from './text/places.ts'

export function stepLabel(number: number, model: string): string {
  return model ? `step ${number} (model '${model}')` : `step ${number}`
}

/** The step that a path leads into, from 0. */
export function stepIndexOf([field, list, index, inner]: Path): number | undefined {
  const inStep = field === 'ensemble_scheduling' && list === 'step' && inner !== undefined
  return inStep ? (index as number) : undefined
}

export function subjectOf(message: ConfigMessage, path: Path): { subject?: string; tensor?: string } {
  const step = stepIndexOf(path)
  if (step !== undefined) return { subject: stepLabel(step + 1, message.ensemble_scheduling!.step[step]!.model_name) }
  const [side, index, inner] = path
  if ((side !== 'input' && side !== 'output') || inner === undefined) return {}
  const { name } = message[side][index as number]!
  return name === '' ? {} : { subject: `${side} '${name}'`, tensor: name }
}
