import type { InstanceGroup } from '@consort/config'
import { CPU, type Device, type Machine } from './device.ts'

export interface DevicePolicy {
  readonly machine: Machine
  /** The GPUs that the server may use; all if undefined. */
  readonly allowedGpus: readonly number[] | undefined
  /** Refuses KIND_GPU with no GPU, and an ONNX model that lacks only CUDA, in place of running them on the CPU. */
  readonly strict: boolean
}

/** What a backend says of where it runs. */
export interface DeviceNeeds {
  /** A backend for `any` device is only told of its GPU. One for `cuda` needs `consort install-cuda` there. */
  readonly devices: 'cpu' | 'cuda' | 'any'
  /** How many instances a CPU group has that gives no count. */
  readonly cpuInstances: number
}

export interface PlacedInstance {
  readonly name: string
  readonly kind: InstanceGroup['kind']
  readonly device: Device
  /** Set if it was given a GPU unasked, so that a framework that cannot use one may run it on the CPU. */
  readonly mayUseCpu?: true
}

export interface PlacementProblem {
  readonly severity: 'error' | 'warning'
  readonly message: string
  /** Index of the instance group. */
  readonly group: number
}

export interface Placement {
  /** With kinds, counts and GPUs filled in. */
  readonly groups: InstanceGroup[]
  /** Passive ones are left out, since they would get no work. */
  readonly instances: PlacedInstance[]
  readonly problems: PlacementProblem[]
}

type Report = (severity: PlacementProblem['severity'], message: string) => void

/** Decides which device each instance of a model runs on. */
export function place(
  groups: readonly InstanceGroup[],
  { devices, cpuInstances }: DeviceNeeds,
  policy: DevicePolicy,
): Placement {
  const problems: PlacementProblem[] = []
  const placed = groups.map((written, index): InstanceGroup => {
    const group: InstanceGroup = devices === 'cpu' ? { ...written, kind: 'CPU' } : written
    const gpus = chooseGpus(group, devices === 'cuda', policy, (severity, message) => {
      if (!problems.some((problem) => problem.message === message)) problems.push({ severity, message, group: index })
    })
    const kind = gpus.length > 0 ? 'GPU' : group.kind === 'MODEL' ? 'MODEL' : 'CPU'
    return { ...group, kind, gpus, count: group.count || (kind === 'CPU' ? cpuInstances : 1) }
  })
  const instances = placed.flatMap((group, index) =>
    group.passive ? [] : instancesOf(group, groups[index]!.kind === 'AUTO' && group.kind === 'GPU' && !policy.strict),
  )
  if (instances.length === 0) {
    problems.push({ severity: 'error', message: 'every instance is passive, so no request could run', group: 0 })
  }
  return { groups: placed, instances, problems }
}

function instancesOf({ name, kind, count, gpus }: InstanceGroup, mayUseCpu: boolean): PlacedInstance[] {
  const devices: Device[] = gpus.length > 0 ? gpus.map((id) => ({ kind: 'gpu', id })) : [CPU]
  return Array.from({ length: count }, (_, index) =>
    devices.map((device) => ({ name: `${name}_${index}`, kind, device, ...(mayUseCpu && { mayUseCpu }) })),
  ).flat()
}

/** None means the CPU. */
function chooseGpus(group: InstanceGroup, needsCuda: boolean, policy: DevicePolicy, report: Report): number[] {
  const { machine, allowedGpus, strict } = policy
  const usable = machine.gpus.filter((id) => allowedGpus?.includes(id) ?? true)
  const wanted = group.gpus.length > 0 ? [...new Set(group.gpus)] : usable
  const chosen = wanted.filter((id) => usable.includes(id))
  const lacksProvider = needsCuda && !machine.hasCudaProvider

  if (group.kind === 'CPU' || group.kind === 'MODEL') return []
  if (group.kind === 'AUTO') {
    if (chosen.length === 0 || chosen.length < wanted.length) return []
    if (lacksProvider && strict) report('error', `it may not run on the CPU (--strict-devices), and ${NO_PROVIDER}`)
    else if (lacksProvider) report('warning', `it runs on the CPU, since ${NO_PROVIDER}`)
    return lacksProvider ? [] : chosen
  }
  if (machine.gpus.length === 0) {
    if (strict) report('error', 'it asks for KIND_GPU, but no GPUs are available (--strict-devices)')
    else report('warning', 'it asks for KIND_GPU, but no GPUs are available, so it runs on the CPU')
    return []
  }

  const absent = wanted.filter((id) => !machine.gpus.includes(id))
  const barred = wanted.filter((id) => !usable.includes(id))
  if (absent.length > 0) {
    report('error', `it asks for GPU ${absent.join(', ')}, but this machine has only ${machine.gpus.join(', ')}`)
  } else if (chosen.length === 0) {
    report('error', 'it asks only for GPUs that --gpus leaves out')
  } else if (lacksProvider) {
    report('error', `it asks for KIND_GPU, but ${NO_PROVIDER}`)
  } else if (barred.length > 0) {
    report(strict ? 'error' : 'warning', `it gets no instance on GPU ${barred.join(', ')}, which --gpus leaves out`)
  }
  return chosen
}

const NO_PROVIDER = "ONNX Runtime's CUDA provider is not installed: run `consort install-cuda`"
