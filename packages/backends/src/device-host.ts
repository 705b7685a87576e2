// Opens a model that keeps no state and runs none of a user's code. All such models of a device share its host.
import { hostModule, hostProgram, ONE_AT_A_TIME, type Program, type ReplicaSpec, type Workers } from '@consort/workers'
import { cudaRuntime } from './cuda/runtime.ts'
import type { ModelLoad, OpenModel } from './definition.ts'
import { formatDevice, type Device } from './devices/device.ts'
import { PinnedFiles } from './pinned-files.ts'

export interface Hosted {
  /** The backend's folder, whose `host.ts` runs the model. */
  readonly folder: string
  readonly runsOn: 'shared threads' | 'own thread'
  readonly runsOnGpu?: 'shared threads' | 'pinned thread'
  /** What that code is told of the model, for each load. It reads no file but through `files`. */
  source(files: PinnedFiles, device: Device): Promise<unknown>
}

/** The code of the thread that copies for the coordinator. */
export const COPY_MODULE = hostModule('cuda')

export function deviceHostProgram(device: Device): Program {
  const logFields = { device: formatDevice(device) }
  return device.kind === 'cpu'
    ? hostProgram(logFields)
    : { ...hostProgram(logFields, cudaRuntime()?.env), gpu: device.id }
}

export async function openOnDevices(model: ModelLoad, hosted: Hosted, workers: Workers): Promise<OpenModel> {
  const { draft, version, instances, signal } = model
  const files = new PinnedFiles()
  const replicaOn = (device: Device, count: number): ReplicaSpec => ({
    label: `${draft.name}:${version}`,
    backend: draft.backend!,
    device: formatDevice(device),
    runsOn: (device.kind === 'gpu' && hosted.runsOnGpu) || hosted.runsOn,
    gpus: device.kind === 'gpu' ? [device.id] : [],
    instances: count,
    program: deviceHostProgram(device),
    module: hostModule(hosted.folder),
    source: () => hosted.source(files, device),
  })
  // The CPU's threads share one copy of the weights. On a GPU each instance has its own, with its own stream.
  const sharing = instances.filter(({ device }) => device.kind === 'cpu' && hosted.runsOn === 'shared threads')
  const specs = instances.filter((instance) => !sharing.includes(instance)).map(({ device }) => replicaOn(device, 1))
  if (sharing[0]) specs.push(replicaOn(sharing[0].device, sharing.length))
  try {
    const replicas = await workers.open(draft.name, specs, signal)
    return {
      ...replicas,
      start: (config, warmups) => replicas.start(config, warmups, ONE_AT_A_TIME),
      close: () => replicas.close().then(() => files.close()),
    }
  } catch (error) {
    files.close()
    throw error
  }
}
