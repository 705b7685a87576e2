// The page is named by the address's fragment, so the server has only one to serve.
import { useEffect, useState } from 'preact/hooks'
import type { ModelId } from './api.ts'

export type Route = { page: 'models' } | { page: 'workers' } | { page: 'model'; model: ModelId }

export function modelLink({ name, version }: ModelId): string {
  return `#/models/${encodeURIComponent(name)}${version ? `/${version}` : ''}`
}

function parseRoute(hash: string): Route {
  if (hash === '#/workers') return { page: 'workers' }
  const [, name, version] = /^#\/models\/([^/]+)(?:\/(\d+))?$/.exec(hash) ?? []
  try {
    if (name) return { page: 'model', model: { name: decodeURIComponent(name), version } }
  } catch {
    // Not percent-encoding, and so no model's name.
  }
  return { page: 'models' }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => parseRoute(location.hash))
  useEffect(() => {
    const follow = () => setRoute(parseRoute(location.hash))
    addEventListener('hashchange', follow)
    return () => removeEventListener('hashchange', follow)
  }, [])
  return route
}
