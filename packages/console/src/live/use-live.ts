import type { ServerStatus } from '@consort/protocol'
import { useEffect, useState } from 'preact/hooks'
import { getStatus } from '../api.ts'
import { withSample, type Sample } from './rates.ts'

const INTERVAL_MS = 1000

export interface Live {
  readonly status: ServerStatus
  readonly samples: readonly Sample[]
  /** Grows whenever the server may have restarted, since its load ids then say nothing. */
  readonly epoch: number
}

/** Asks for the status once a second while the page is visible, one request at a time. */
export function useLive(): { live?: Live; isLost: boolean } {
  const [state, setState] = useState<{ live?: Live; isLost: boolean }>({ isLost: false })
  useEffect(() => {
    let isAsking = false
    async function poll(): Promise<void> {
      if (isAsking || document.hidden) return
      isAsking = true
      const status = await getStatus().catch(() => undefined)
      isAsking = false
      setState(({ live, isLost }) => {
        if (!status) return { live: live && { ...live, samples: [] }, isLost: true }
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
