// Triton's flags that ask for what Consort lacks, where going on without it would not be safe.
import { InvalidArgumentError, Option } from 'commander'
import { boolean } from '../values.ts'
import type { FlagGroup } from './group.ts'

interface Refusal {
  /** The reason, and the way out. */
  readonly why: string
  /** Whether a value asks for the feature. Without this, every value does. */
  readonly isOn?: (text: string) => boolean
}

const noPort = (cloud: string) =>
  `Consort has no ${cloud} routes. Map them to its HTTP routes at a proxy in front of it`

export const REFUSED: Record<string, Refusal> = {
  'allow-sagemaker': { why: noPort('SageMaker'), isOn: boolean },
  'allow-vertex-ai': { why: noPort('Vertex AI'), isOn: boolean },
  'model-load-gpu-limit': {
    why: "Consort does not measure a GPU's memory before a load. Spread the models with --gpus and 'instance_group'",
  },
  'rate-limit': {
    why: "Consort has no rate limiter, so models that must take turns would run together. Bound them with an instance group's 'count' and an ensemble's 'max_inflight_requests'",
    isOn(text) {
      if (/^(off|execution_count)$/i.test(text)) return text.toLowerCase() !== 'off'
      throw new InvalidArgumentError('Use off or execution_count.')
    },
  },
}

export const refusedFlags: FlagGroup<object> = {
  title: 'Refused',
  declare(command) {
    for (const [name, { why, isOn = () => true }] of Object.entries(REFUSED)) {
      // Not an InvalidArgumentError, whose message would repeat the value, which may be a secret.
      const refuse = (text: string) => isOn(text) && command.error(`error: --${name} is not supported: ${why}.`)
      command.addOption(new Option(`--${name} <value>`).argParser(refuse).hideHelp())
    }
  },
}
