import { useEffect, useRef, useState } from 'preact/hooks'
import { useLive } from './live/use-live.ts'
import { KeyForm } from './pages/key.tsx'
import { ModelPage } from './pages/model.tsx'
import { ModelsPage } from './pages/models.tsx'
import { WorkersPage } from './pages/workers.tsx'
import { modelLink, useRoute } from './route.ts'

export function App() {
  const route = useRoute()
  const { live, isLost, refusedKey, forbidden } = useLive()
  const needsKey = refusedKey !== undefined
  const [filter, setFilter] = useState('')
  const main = useRef<HTMLElement>(null)
  const firstRoute = useRef(route)

  useEffect(() => {
    const title = route.page === 'model' ? route.model.name : route.page === 'models' ? 'Models' : 'Workers'
    document.title = `${title} · Consort`
    if (route === firstRoute.current) return
    // As after any link, the keyboard and a screen reader start at the top of the new page.
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [route])

  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="console/icon.svg" alt="" width="22" height="22" />
          <span>Consort</span>
        </span>
        <nav aria-label="Pages">
          <a href="#/" aria-current={route.page === 'workers' ? undefined : route.page === 'models' ? 'page' : 'true'}>
            Models
          </a>
          <a href="#/workers" aria-current={route.page === 'workers' ? 'page' : undefined}>
            Workers
          </a>
        </nav>
        <span role="status" class={`state ${isLost ? 'bad' : live ? 'good' : ''}`}>
          {needsKey ? 'Locked' : isLost ? 'Reconnecting' : live ? 'Live' : 'Connecting'}
        </span>
      </header>
      <main ref={main} tabIndex={-1}>
        {needsKey && !live && (
          <div class="title">
            <h1>Locked</h1>
          </div>
        )}
        {needsKey && <KeyForm refusedKey={refusedKey} />}
        {live && route.page === 'models' && <ModelsPage live={live} filter={filter} onFilter={setFilter} />}
        {live && route.page === 'workers' && <WorkersPage live={live} />}
        {live && route.page === 'model' && <ModelPage key={modelLink(route.model)} live={live} model={route.model} />}
        {isLost && !needsKey && (
          <p role="alert" class="notice bad lost">
            {forbidden ?? 'The server does not answer. The console keeps trying, and shows what it last knew.'}
          </p>
        )}
      </main>
    </>
  )
}
