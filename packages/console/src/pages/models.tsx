import type { ModelStatus } from '@consort/protocol'
import { formatBytes, formatNumber, formatRate, formatTime } from '../format.ts'
import { keyOf, ratesOf } from '../live/rates.ts'
import type { Live } from '../live/use-live.ts'
import { Card, errorOf, Figures, Scroller, State, stateOf, Tags } from '../parts.tsx'
import { modelLink } from '../route.ts'

const GROUPS = ['Load errors', 'Ensembles', 'Other models'] as const
const byName = new Intl.Collator('en', { numeric: true }).compare

function groupOf(model: ModelStatus): (typeof GROUPS)[number] {
  const hasFailed = errorOf(model) && !model.loaded?.outage
  return hasFailed ? 'Load errors' : model.loaded?.backend === 'ensemble' ? 'Ensembles' : 'Other models'
}

function matches(model: ModelStatus, filter: string): boolean {
  const text = `${model.name} ${model.loaded?.backend ?? ''} ${stateOf(model).label}`.toLowerCase()
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word))
}

function Name({ model, live }: { model: ModelStatus; live: Live }) {
  const { name, version } = model
  const hasOthers = live.status.models.some((other) => other.name === name && other !== model)
  return (
    <>
      <a href={modelLink(hasOthers ? model : { name })}>{name}</a>
      <Tags
        tags={[
          hasOthers && version && `v${version}`,
          model.loaded?.decoupled && 'stream',
          model.loaded?.stateful && 'stateful',
        ]}
      />
    </>
  )
}

function Table({ title, models, live }: { title: string; models: ModelStatus[]; live: Live }) {
  return (
    <Scroller label={`Table of ${title.toLowerCase()}`}>
      <table class="models">
        <thead>
          <tr>
            <th>Name</th>
            <th>State</th>
            <th class="spare">{title === 'Ensembles' ? 'Steps' : 'Backend'}</th>
            <th class="number">Rate</th>
            <th class="number spare">Waiting</th>
            <th class="number spare">Latency</th>
            <th class="number spare">Errors</th>
          </tr>
        </thead>
        <tbody>
          {models.map((model) => {
            const rates = ratesOf(live.samples, model)
            return (
              <tr key={keyOf(model)} class={rates?.perSecond || rates?.waiting ? '' : 'quiet'}>
                <th scope="row">
                  <Name model={model} live={live} />
                </th>
                <td>
                  <State model={model} />
                </td>
                <td class="spare">{model.loaded?.steps?.length ?? model.loaded?.backend}</td>
                <td class="number">{rates && formatRate(rates.perSecond)}</td>
                <td class="number spare">{rates && formatNumber(rates.waiting)}</td>
                <td class="number spare">{rates && formatTime(rates.latencyUs)}</td>
                <td class={`number spare ${rates?.failedPerSecond ? 'failing' : ''}`}>
                  {rates && formatRate(rates.failedPerSecond)}
                </td>
              </tr>
            )
          })}
        </tbody>
      </table>
    </Scroller>
  )
}

export function ModelsPage({
  live,
  filter,
  onFilter,
}: {
  live: Live
  filter: string
  onFilter: (text: string) => void
}) {
  const { models, workers, memory } = live.status
  const shown = models.filter((model) => matches(model, filter)).sort((a, b) => byName(keyOf(a), keyOf(b)))
  return (
    <>
      <div class="title">
        <h1>Models</h1>
        <Figures
          figures={{
            Ready: `${models.filter(({ state }) => state === 'READY').length} of ${models.length}`,
            'Busy workers': `${workers.filter(({ state }) => state === 'busy').length} of ${workers.length}`,
            'Tensor memory': `${formatBytes(memory.used_bytes)} of ${formatBytes(memory.budget_bytes)}`,
          }}
        />
      </div>
      <input
        type="search"
        class="filter"
        aria-label="Filter models"
        placeholder="Filter by name, backend or state"
        value={filter}
        onInput={(event) => onFilter(event.currentTarget.value)}
      />
      {GROUPS.map((title) => {
        const group = shown.filter((model) => groupOf(model) === title)
        if (group.length === 0) return null
        return (
          <Card key={title} title={title} aside={<span class="muted">{group.length}</span>}>
            {title === 'Load errors' ? (
              <ul class="errors">
                {group.map((model) => (
                  <li key={keyOf(model)}>
                    <Name model={model} live={live} /> <State model={model} />
                    <pre class="notice bad">{model.reason}</pre>
                  </li>
                ))}
              </ul>
            ) : (
              <Table title={title} models={group} live={live} />
            )}
          </Card>
        )
      })}
      <p role="status" class="muted">
        {shown.length > 0 ? '' : models.length > 0 ? 'No model matches the filter.' : 'The repository has no models.'}
      </p>
    </>
  )
}
