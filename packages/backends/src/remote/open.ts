import type { ModelConfig } from '@consort/config'
import type { Environment, Outage } from '@consort/workers'
import type { ModelLoad, OpenModel } from '../definition.ts'
import { OpenAiAddress } from '../openai/address.ts'
import { readAccess } from './access.ts'
import { problemsOf, type Address, type Remote } from './address.ts'
import { RemoteBackend } from './backend.ts'
import { farFields, leftToFarSide } from './far-model.ts'
import { KServeAddress } from './kserve-address.ts'
import { remoteSettings } from './settings.ts'

const PRIVATE_ROAD = /^https:|^http:\/\/(localhost|127\.[\d.]+|\[::1\])([:/]|$)/

/** `serverKey` is the same for all the loads of one server, so a sequence keeps its far id through a reload. */
export async function openRemote(
  model: ModelLoad,
  { file, budget, clock, log }: Environment,
  serverKey: string,
): Promise<OpenModel> {
  const { draft, directory, incomplete, signal } = model
  const { name } = draft
  const settings = remoteSettings(draft)
  const access = await readAccess(settings, directory)
  const exposed =
    access.headers && [...settings.addresses, ...settings.grpcAddresses].find((url) => !PRIVATE_ROAD.test(url))
  if (exposed) log.warn({ model: name }, `remote model '${name}' sends its key to ${exposed} without TLS`)

  signal?.throwIfAborted()
  const sequenceKey = `${serverKey} ${model.version} ${name}`
  const remote: Remote = { name, settings, access, sequenceKey, arena: file.arena, budget, clock, log }
  const isDecoupled = draft.source.message.model_transaction_policy?.decoupled === true
  const addresses = settings.addresses.map((url, at): Address =>
    settings.protocol === 'kserve'
      ? new KServeAddress(url, settings.grpcAddresses[at], isDecoupled, remote)
      : new OpenAiAddress(url, remote),
  )
  const close = async (): Promise<void> => void (await Promise.all(addresses.map((address) => address.close())))
  const start = async (config: ModelConfig) => {
    for (const address of addresses) address.adopt(config)
    // The sequence batcher keeps each sequence on one instance, so there an address is an instance.
    const instances = config.sequence ? addresses.map((address) => [address]) : [addresses]
    return instances.map((some) => new RemoteBackend(remote, config, some))
  }

  const giveUp = (): void => void close()
  signal?.addEventListener('abort', giveUp)
  try {
    await Promise.all(addresses.map((address) => address.check()))
    signal?.throwIfAborted()
    const far = addresses.find(({ isReady }) => isReady)?.description
    const left = incomplete ? leftToFarSide(draft) : []
    if (!far && (left.includes('input') || left.includes('output'))) {
      const fix = `Declare 'max_batch_size', 'input' and 'output', and it loads while the far side is down`
      throw new Error(
        `its tensors are to come from the far side, but no address is ready (${problemsOf(addresses)}). ${fix}`,
      )
    }
    const amended = far && left.length > 0 ? farFields(draft, far) : undefined
    const status = () => addresses.map(({ url, load, problem }) => ({ url, running: load, problem }))
    return { amended, start, close, addresses: status, outage: () => outageOf(name, addresses) }
  } catch (error) {
    await close()
    throw error
  } finally {
    signal?.removeEventListener('abort', giveUp)
  }
}

function outageOf(name: string, addresses: readonly Address[]): Outage | undefined {
  const down = addresses.filter(({ isReady }) => !isReady)
  if (down.length === 0) return undefined
  const reason = `remote model '${name}' has lost ${down.length} of its ${addresses.length} addresses: ${problemsOf(down)}`
  return { isTotal: down.length === addresses.length, reason }
}
