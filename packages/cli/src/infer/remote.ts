// A model on any KServe v2 server. Triton's extensions are used only where the server lists them.
import type { ModelOptions } from '@consort/client'
import { ConsortError } from '@consort/tensor'
import type { InferFlags } from '../commands/infer.ts'
import { connect } from '../connect.ts'
import { isDecoupled, type Target } from './target.ts'

const LOCAL_FLAGS = ['loadModel', 'python', 'backendDirectory', 'gpus', 'strictDevices', 'cpuWorkers'] as const

export async function openRemote(model: string, flags: InferFlags, signal: AbortSignal | undefined): Promise<Target> {
  const local = LOCAL_FLAGS.find((key) => key in flags)
  if (local) throw new Error(`--${local.replace(/[A-Z]/, '-$&').toLowerCase()} needs --model-repository`)
  const client = connect(flags.url, flags)
  const asking: ModelOptions = { version: flags.modelVersion, signal }
  try {
    const [metadata, config, server] = await Promise.all([
      client.modelMetadata(model, asking),
      client.modelConfig(model, asking).catch(unlessOffered),
      client.serverMetadata(asking).catch(unlessOffered),
    ])
    const extensions = server?.extensions ?? []
    const binary = extensions.includes('binary_tensor_data')
    return {
      metadata: { ...metadata, inputs: metadata.inputs ?? [], outputs: metadata.outputs ?? [] },
      config,
      classifies: extensions.includes('classification'),
      async *call(inputs, options) {
        if (isDecoupled(config)) yield* client.inferStream(model, inputs, { ...options, binary })
        else yield await client.infer(model, inputs, { ...options, binary })
      },
      close: () => client.close(),
    }
  } catch (error) {
    void client.close()
    if (!(error instanceof ConsortError) || !(error.status === 401 || error.message.startsWith('no answer')))
      throw error
    throw new ConsortError(error.code, `${error.message}; ${adviceFor(error)}`)
  }
}

function adviceFor({ message, status }: ConsortError): string {
  if (status === 401) return 'put a key of that server in CONSORT_API_KEY'
  if (/certificate/.test(message)) return 'check the name in --url, and --tls-ca, --tls-cert and --tls-key'
  if (/other side closed|ECONNRESET/.test(message)) return "it may want https:// in --url, or a client's --tls-cert"
  return 'start a server, or give --url or --model-repository'
}

/** Servers refuse a route that they lack in many ways. One that is really down fails the request for metadata too. */
function unlessOffered(error: unknown): undefined {
  if (error instanceof ConsortError && error.code === 'CANCELLED') throw error
}
