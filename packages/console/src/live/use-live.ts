import type { ServerStatus } from '@consort/protocol'
import { useEffect, useState } from 'preact/hooks'
import { getStatus, Refusal } from '../api.ts'
import { apiKey } from '../key.ts'
import { withSample, type Sample } from './rates.ts'

const INTERVAL_MS = 1000

export interface Live {
  readonly status: ServerStatus
  readonly samples: readonly Sample[]
  /** Grows whenever the server may have restarted, since its load ids then say nothing. */
  readonly epoch: number
}

interface State {
  readonly live?: Live
  readonly isLost: boolean
  /** Set while the server wants another key. It is empty if none was sent. */
  readonly refusedKey?: string
  /** Why it keeps its status back, if no key would help. */
  readonly forbidden?: string
}

/** Asks for the status once a second while the page is visible, one request at a time. */
export function useLive(): State {
  const [state, setState] = useState<State>({ isLost: false })
  useEffect(() => {
    let isAsking = false
    async function poll(): Promise<void> {
      if (isAsking || document.hidden) return
      isAsking = true
      const key = apiKey() ?? ''
      let refusal: Refusal | undefined
      const status = await getStatus().catch(
        (error: unknown) => void (refusal = error instanceof Refusal ? error : undefined),
      )
      isAsking = false
      setState(({ live, isLost }) => {
        if (!status) {
          const lost = { live: live && { ...live, samples: [] }, isLost: true }
          if (refusal?.status === 401) return { ...lost, refusedKey: key }
          return refusal?.status === 403 ? { ...lost, forbidden: refusal.message } : lost
        }
        const samples = withSample(live?.samples ?? [], status)
        const epoch = (live?.epoch ?? 0) + (isLost || samples.length === 1 ? 1 : 0)
        return { live: { status, samples, epoch }, isLost: false }
      })
    }
    const ask = () => void poll()
    const timer = setInterval(ask, INTERVAL_MS)
    document.addEventListener('visibilitychange', ask)
    ask()
    return () => {
      clearInterval(timer)
      document.removeEventListener('visibilitychange', ask)
    }
  }, [])
  return state
}
