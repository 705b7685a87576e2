// A model on another server, which speaks KServe v2 or OpenAI's API.
import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { quoteAll } from '@consort/config'
import type { BackendDefinition } from '../definition.ts'
import { leftToFarSide } from './far-model.ts'
import { checkRemote, completeRemote, remoteSettings } from './settings.ts'

export const REMOTE: BackendDefinition = {
  name: 'remote',
  files: [],
  devices: 'cpu',
  cpuInstances: 2,
  isVersionless: true,
  amends: { prefix: 'with what the far side says, ', source: 'the far side' },
  complete: completeRemote,
  check: checkRemote,
  reach({ backend, parameters }, stored) {
    if (stored?.backend === backend && isDeepStrictEqual(parameters, stored?.parameters)) return undefined
    return "sets a remote model's parameters, which say where the server connects and with which key"
  },
  /** Its key and certificates belong to the machine that will serve it, and the far side may have its own batcher. */
  async inspect({ draft, incomplete }) {
    const left = incomplete && remoteSettings(draft).protocol === 'kserve' ? leftToFarSide(draft) : []
    const doubt = left.length > 0 ? `it takes ${quoteAll(left)} from the far side, which is not asked` : undefined
    return { runsBatches: false, doubt }
  },
  createLoader(context) {
    const serverKey = randomUUID()
    // Loaded late, since undici is slow to load.
    return { open: async (model) => (await import('./open.ts')).openRemote(model, context, serverKey) }
  },
}
