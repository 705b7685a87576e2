import type { DevicePolicy, Machine } from '@consort/backends'
import { invalidArgument, type Logger } from '@consort/tensor'
import type { ConsortOptions } from './options.ts'

export function devicePolicy(
  { gpus, strictDevices = false }: ConsortOptions,
  machine: Machine,
  log: Logger,
): DevicePolicy {
  const absent = gpus?.filter((id) => !machine.gpus.includes(id)) ?? []
  if (absent.length > 0) {
    const present = machine.gpus.length > 0 ? `only ${machine.gpus.join(', ')}` : 'no GPU'
    const message = `--gpus names ${absent.join(', ')}, but this machine has ${present}`
    if (strictDevices || machine.gpus.length > 0) throw invalidArgument(message)
    log.warn({}, message)
  }
  return { machine, allowedGpus: gpus, strict: strictDevices }
}
