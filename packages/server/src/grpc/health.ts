// grpc.health.v1, which reports readiness.
import { setTimeout as sleep } from 'node:timers/promises'
import { encodeFrame, grpcSchema } from '@consort/protocol'
import { ConsortError } from '@consort/tensor'
import { isServerReady } from '../answers.ts'
import type { FrontContext } from '../front.ts'
import type { Call } from './call.ts'
import { SHUTTING_DOWN } from './status.ts'
import { oneRequest, query } from './unary.ts'

interface HealthRequest {
  readonly service: string
}

const STEM = 'grpc.health.v1.HealthCheck'
const RESPONSE = grpcSchema().lookupType(`${STEM}Response`)
const SERVICES = ['', 'inference.GRPCInferenceService']
/** A model can only be asked whether it is ready; it does not say when that changes. */
const WATCH_INTERVAL_MS = 1000

export const checkHealth = query<HealthRequest>(STEM, async (context, { service }) => {
  const status = await statusOf(context, service)
  if (status === 'SERVICE_UNKNOWN') throw new ConsortError('NOT_FOUND', `there is no service '${service}'`)
  return { status }
})

export const watchHealth = oneRequest<HealthRequest>(`${STEM}Request`, (call, { service }) => {
  watch(call, service).catch((error: unknown) => call.finish(call.failureOf(error)))
  return {
    onShutdown() {
      call.send(encodeFrame(RESPONSE, { status: 'NOT_SERVING' }))
      call.finish(SHUTTING_DOWN)
    },
  }
})

async function watch(call: Call, service: string): Promise<void> {
  for (let reported: string | undefined; call.open; await sleep(WATCH_INTERVAL_MS, undefined, { ref: false })) {
    const status = await statusOf(call.context, service)
    if (status === reported || !call.hasRoom) continue
    call.send(encodeFrame(RESPONSE, { status }))
    reported = status
  }
}

async function statusOf(context: FrontContext, service: string) {
  if (!SERVICES.includes(service)) return 'SERVICE_UNKNOWN'
  return (await isServerReady(context)) ? 'SERVING' : 'NOT_SERVING'
}
