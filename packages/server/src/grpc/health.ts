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
  let reported: string | undefined
  const report = async (): Promise<void> => {
    const status = await statusOf(call.context, service).catch((error: unknown) => call.finish(call.failureOf(error)))
    if (!status || status === reported || !call.hasRoom) return
    call.send(encodeFrame(RESPONSE, { status }))
    reported = status
  }
  void repeat(call, report)
  return {
    onDrain: () => void report(),
    onShutdown() {
      call.send(encodeFrame(RESPONSE, { status: 'NOT_SERVING' }))
      call.finish(SHUTTING_DOWN)
    },
  }
})

async function repeat(call: Call, task: () => Promise<void>): Promise<void> {
  for (; call.open; await sleep(WATCH_INTERVAL_MS, undefined, { ref: false })) await task()
}

async function statusOf(context: FrontContext, service: string) {
  if (!SERVICES.includes(service)) return 'SERVICE_UNKNOWN'
  return (await isServerReady(context)) ? 'SERVING' : 'NOT_SERVING'
}
