import type { ModelConfig } from '@consort/config'
import type { WorkerStatus } from '@consort/protocol'
import type { Backend } from '@consort/scheduler'
import type { Arena } from '@consort/tensor'
import type { Program } from '../coordinator/contracts.ts'
import type { Opened } from '../protocol/operations.ts'
import type { DeviceUsage, PoolContext } from './context.ts'
import { Host, type HostOwner } from './host.ts'
import { PooledModel, type ExecutionSettings } from './model.ts'
import { Replica, type ReplicaSpec } from './replica.ts'
import { warmUp, type Warmup } from './warmup.ts'

export interface Outage {
  /** Whether no instance is left to serve. */
  readonly isTotal: boolean
  readonly reason: string
}

/** A model version whose replicas have read its files, which is what completing its config takes. */
export interface OpenReplicas extends Opened {
  /** Initialises and warms up each. A stateful model gets a backend for each instance, and any other one for all. */
  start(config: ModelConfig, warmups: readonly Warmup[], settings: ExecutionSettings): Promise<Backend[]>
  /** Undefined unless a replica has been lost, and cannot be loaded again. */
  outage(): Outage | undefined
  close(): Promise<void>
}

/** All the hosts: one that each device's stateless models share, and one for each replica that needs a process. */
export class Workers implements HostOwner {
  readonly #context: PoolContext
  readonly #arena: Pick<Arena, 'write'>
  readonly #hosts = new Set<Host>()
  readonly #usages = new Map<string, DeviceUsage>()
  #lastReplica = 0

  constructor(context: PoolContext, arena: Pick<Arena, 'write'>) {
    this.#context = context
    this.#arena = arena
  }

  /** `signal` gives up the load, up to the end of `start`. */
  async open(name: string, specs: readonly ReplicaSpec[], signal?: AbortSignal): Promise<OpenReplicas> {
    signal?.throwIfAborted()
    const replicas = specs.map((spec) => this.#place(new Replica(++this.#lastReplica, spec, this.#context)))
    let closed: Promise<unknown> | undefined
    const close = async (): Promise<void> => void (await (closed ??= Promise.all(replicas.map((one) => one.close()))))
    signal?.addEventListener('abort', () => void close())

    const start: OpenReplicas['start'] = async (config, warmups, settings) => {
      const warm = (replica: Replica) => warmUp(replica, config, warmups, this.#arena, this.#context)
      await allSettled(replicas.map((one) => one.start({ config, concurrency: settings.concurrency, warmUp: warm })))
      const whole = replicas.map((replica) => [replica, replica.spec.instances] as const)
      const each = whole.flatMap(([replica, count]) => Array.from({ length: count }, () => [[replica, 1] as const]))
      return (config.sequence ? each : [whole]).map(
        (shares) => new PooledModel(config, shares, settings, this.#context),
      )
    }
    try {
      const [opened] = await allSettled(replicas.map((replica) => replica.open()))
      return { ...opened, start, outage: () => outageOf(name, replicas), close }
    } catch (error) {
      await close()
      throw error
    }
  }

  status(): WorkerStatus[] {
    return [...this.#hosts].flatMap(({ pools, process, device, restarts }) => {
      let thread = 0
      return [...pools].flatMap(({ workers, replicas }) => {
        const specs = Array.from(replicas, ({ spec }) => spec)
        const isServing = [...replicas].some(({ state }) => state === 'ready')
        return workers.map(({ state, size }): WorkerStatus => {
          return {
            id: process.pid,
            thread: thread++,
            device,
            backend: [...new Set(specs.map(({ backend }) => backend))].join(', '),
            models: [...new Set(specs.map(({ label }) => label))],
            state:
              state === 'dead' ? state : state === 'starting' || !isServing ? 'starting' : size > 0 ? 'busy' : 'idle',
            restarts: restarts.count,
          }
        })
      })
    })
  }

  /** Each device that has had a worker. */
  devices(): (DeviceUsage & { device: string; workers: number })[] {
    return Array.from(this.#usages, ([device, usage]) => {
      const hosts = [...this.#hosts].filter((host) => host.device === device)
      const workers = hosts.flatMap(({ pools }) => [...pools].flatMap(({ workers }) => workers))
      const busyUs = workers.reduce((sum, { currentBusyUs }) => sum + currentBusyUs, usage.busyUs)
      return { ...usage, busyUs, device, workers: workers.length }
    })
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#hosts].map((host) => host.stop(false)))
  }

  usageOf(device: string): DeviceUsage {
    if (!this.#usages.has(device)) this.#usages.set(device, { busyUs: 0, restarts: 0 })
    return this.#usages.get(device)!
  }

  addPrivateHost(replica: Replica): Host {
    const host = this.#addHost(replica.spec, false)
    host.add(replica)
    return host
  }

  /** Starts it, if the device has none. */
  sharedHost(device: string, program: Program): Host {
    const host = [...this.#hosts].find((host) => host.isShared && !host.isStopped && host.device === device)
    return host ?? this.#addHost({ device, program }, true)
  }

  onStopped(host: Host): void {
    this.#hosts.delete(host)
  }

  #place(replica: Replica): Replica {
    if (replica.runsCode) this.addPrivateHost(replica)
    else this.sharedHost(replica.spec.device, replica.spec.program).add(replica)
    return replica
  }

  #addHost(spec: Pick<ReplicaSpec, 'device' | 'program'>, isShared: boolean): Host {
    const host = new Host(spec, isShared, this, this.#context)
    this.#hosts.add(host)
    return host
  }
}

function outageOf(name: string, replicas: readonly Replica[]): Outage | undefined {
  const failures = replicas.flatMap(({ failure }) => failure ?? [])
  if (failures.length === 0) return undefined
  const isTotal = failures.length === replicas.length
  const loss = isTotal ? 'has no live instance' : `has lost ${failures.length} of its ${replicas.length} workers`
  return { isTotal, reason: `model '${name}' ${loss}: ${failures[0]}` }
}

/** Like `Promise.all`, but it fails only once all have ended, so that clean-up never overtakes a load. */
async function allSettled<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks)
  return Promise.all(tasks)
}
