// The chains that ensembles have asked to merge. Ensembles with the same chain share its sessions.
import { isDeepStrictEqual } from 'node:util'
import type { Link, Servable } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import { formatDevice, type Device } from './devices/device.ts'
import type { ChainSource } from './onnx/merge/requested.ts'
import type { Crew } from './pool/crew.ts'
import { HostedModel } from './pool/hosted-model.ts'
import { MergedChain } from './pool/merged-chain.ts'

export interface Merge {
  /** To be called once. After the last, the sessions are freed. */
  release(): Promise<void>
}

export interface Crews {
  start(devices: readonly Device[]): Crew
  stop(crew: Crew): Promise<void>
}

interface Step extends Pick<Link, 'sources' | 'outputs'> {
  readonly model: HostedModel
}

/** ONNX steps in a row, and a device for each instance that all of them have there. */
interface Stretch {
  readonly steps: Step[]
  devices: readonly Device[]
}

export class Merges {
  readonly #crews: Crews
  readonly #log: Logger
  readonly #shared = new Map<string, { readonly chain: MergedChain; readonly crew: Crew; users: number }>()

  constructor(crews: Crews, log: Logger) {
    this.#crews = crews
    this.#log = log
  }

  /** Merges what it can of a chain, in the background. `onRefusal` hears of each stretch that turns out not to merge. */
  request(first: Servable, onward: readonly Link[], onRefusal: (reason: string) => void): Merge[] {
    const outputs = [...new Set(onward[0]!.sources)]
    return stretchesOf([{ model: first, sources: [], outputs }, ...onward]).map((stretch) => {
      const key = JSON.stringify(stretch.steps.map(({ model, sources }) => [model.id, sources]))
      const entry = this.#shared.get(key) ?? this.#start(stretch)
      this.#shared.set(key, entry)
      entry.users++
      void entry.chain.refusal.then(onRefusal)
      return {
        release: async () => {
          if (--entry.users > 0) return
          this.#shared.delete(key)
          entry.chain.end()
          await this.#crews.stop(entry.crew)
        },
      }
    })
  }

  /** For when all crews are about to be stopped, which is then no reason to warn. */
  end(): void {
    for (const { chain } of this.#shared.values()) chain.end()
  }

  #start({ steps, devices }: Stretch) {
    const crew = this.#crews.start(devices)
    const models = steps.map(({ model }) => model)
    const sources = devices.map((device) => sourceOn(device, steps))
    const chain = new MergedChain(models, sources, crew, this.#log)
    void chain.refusal.then(() => this.#crews.stop(crew))
    return { chain, crew, users: 0 }
  }
}

function stretchesOf(links: readonly Link[]): Stretch[] {
  const stretches: Stretch[] = []
  let current: Stretch | undefined
  for (const { model: servable, sources, outputs } of links) {
    const model = servable.chainable
    if (!(model instanceof HostedModel) || !model.onnx) {
      current = undefined
      continue
    }
    const devices = inBoth(current?.devices ?? [], model.onnx.devices)
    if (current && devices.length > 0) {
      current.steps.push({ model, sources, outputs })
      current.devices = devices
    } else {
      stretches.push((current = { steps: [{ model, sources: [], outputs }], devices: model.onnx.devices }))
    }
  }
  return stretches.filter(({ steps }) => steps.length > 1)
}

/** Each device as many times as both lists have it. */
function inBoth(devices: readonly Device[], others: readonly Device[]): Device[] {
  const left = others.map(formatDevice)
  return devices.filter((device) => {
    const at = left.indexOf(formatDevice(device))
    return at !== -1 && left.splice(at, 1)
  })
}

function sourceOn(device: Device, steps: readonly Step[]): ChainSource {
  const files = steps.map(({ model: { config, onnx }, sources, outputs }) => {
    const { file, path, stamps, devices, options } = onnx!
    const instance = devices.findIndex((other) => isDeepStrictEqual(other, device))
    return { config, file, path, stamps, sources, outputs, options: options[instance]! }
  })
  return { steps: files, sample: undefined }
}
