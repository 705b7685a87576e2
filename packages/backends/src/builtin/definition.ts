// The backends that need no code. All that can be known of one without its files follows from its ports.
import { Parameters, type ConfigDraft, type ConfigMessage, type Signature } from '@consort/config'
import type { BackendDefinition, Inspection, ModelSource } from '../definition.ts'
import { openOnDevices, type Hosted } from '../device-host.ts'
import type { PinnedFiles } from '../pinned-files.ts'
import { portsOf, type Define } from './ports.ts'
import { checkStep, completeStep } from './signature.ts'

export interface BuiltIn<Settings>
  extends Pick<BackendDefinition, 'name' | 'padsRows' | 'splitAdvice'>, Omit<Hosted, 'source'> {
  readonly files?: readonly string[]
  readonly define: Define<Settings>
  /** Looks at its model file, which only its host loads. */
  inspect?(model: ModelSource): Promise<Pick<Inspection, 'problems'>>
  /** Reads its other files. Its host is told `source`, and `check` throws if they do not suit the config. */
  prepare?(model: ModelSource, settings: Settings): Promise<{ source: object; check?(config: Signature): void }>
}

export function defineBuiltIn<Settings>(step: BuiltIn<Settings>): BackendDefinition {
  const { files = [], define } = step
  const read = (message: ConfigMessage) => {
    const parameters = new Parameters(message.parameters)
    return { ...portsOf(message, define, parameters), parameters }
  }
  const settingsOf = (draft: ConfigDraft): Settings => read(draft.source.message).settings
  return {
    ...step,
    files,
    devices: 'cpu',
    cpuInstances: 2,
    isVersionless: true,
    complete: (message, places) => completeStep(message, read(message), places),
    check: (message, report) => checkStep(message, read(message), files.length > 0, report),
    async inspect(model) {
      const prepared = await step.prepare?.(model, settingsOf(model.draft))
      return { ...(await step.inspect?.(model)), check: (config) => prepared?.check?.(config), runsBatches: false }
    },
    createLoader: ({ workers, budget }) => ({
      async open(model) {
        const settings = settingsOf(model.draft)
        const prepared = await step.prepare?.(model, settings)
        const source = async (pinned: PinnedFiles) => {
          const path = model.path && (await pinned.locate(model.path))
          return { ...prepared?.source, settings, path, budgetBytes: budget.limitBytes }
        }
        const opened = await openOnDevices(model, { ...step, source }, workers)
        return {
          ...opened,
          start: async (config, warmups) => (prepared?.check?.(config), opened.start(config, warmups)),
        }
      },
    }),
  }
}
