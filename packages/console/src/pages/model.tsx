import type { AddressStatus } from '@consort/protocol'
import { useMemo } from 'preact/hooks'
import type { ModelId } from '../api.ts'
import { ChatPanel } from '../chat/panel.tsx'
import { formatNumber, formatRate, formatTime } from '../format.ts'
import { layOut } from '../graph/layout.ts'
import { StepsTable } from '../graph/table.tsx'
import { GraphView } from '../graph/view.tsx'
import { ratesOf } from '../live/rates.ts'
import { useDescription, type Description } from '../live/use-description.ts'
import type { Live } from '../live/use-live.ts'
import { Card, errorOf, Figures, Scroller, State, Tags, Type } from '../parts.tsx'
import { RequestPanel } from '../request/panel.tsx'
import { modelLink } from '../route.ts'

/** A graph that is wider takes both columns, unless that would push a chat box out of sight. */
const COLUMN_PX = 760

function Signature({ description: { inputs, outputs, config } }: { description: Description }) {
  const text = useMemo(() => JSON.stringify(config, null, 2), [config])
  return (
    <Card title="Signature">
      <dl class="signature">
        {Object.entries({ Inputs: inputs, Outputs: outputs }).map(([title, tensors]) => (
          <div key={title}>
            <dt>{title}</dt>
            {tensors.map((tensor) => (
              <dd key={tensor.name}>
                <code>{tensor.name}</code> <Type tensor={tensor} />
              </dd>
            ))}
          </div>
        ))}
      </dl>
      <details>
        <summary>Config</summary>
        <Scroller label="Config as JSON" class="code">
          <pre>{text}</pre>
        </Scroller>
      </details>
    </Card>
  )
}

function Addresses({ addresses }: { addresses: readonly AddressStatus[] }) {
  return (
    <Card title="Addresses">
      <dl class="signature">
        {addresses.map(({ url, running, problem }) => (
          <div key={url}>
            <dt>{url}</dt>
            <dd>
              <span class={`state ${problem ? 'bad' : 'good'}`}>{problem ? 'Not ready' : 'Ready'}</span>{' '}
              <span class="muted">{problem ?? `${running} running`}</span>
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  )
}

export function ModelPage({ live, model }: { live: Live; model: ModelId }) {
  const versions = live.status.models
    .filter(({ name }) => name === model.name)
    .sort((a, b) => Number(b.version ?? 0) - Number(a.version ?? 0))
  const latest = versions.find(({ loaded }) => loaded) ?? versions[0]
  const row = model.version ? versions.find(({ version }) => version === model.version) : latest
  const loaded = row?.loaded
  const { description, error, retry } = useDescription({ name: model.name, version: row?.version }, loaded, live.epoch)
  const graph = description?.graph
  const layout = useMemo(() => graph && layOut(graph), [graph])
  const rates = row && ratesOf(live.samples, row)
  // The chat route names no version, and so reaches only the latest.
  const hasChat = description?.chats && row === latest
  const isWide = layout !== undefined && layout.width > COLUMN_PX && !hasChat
  const view = layout && <GraphView graph={graph!} layout={layout} rates={rates} />

  return (
    <>
      <div class="title">
        <div>
          <h1>{model.name}</h1>
          <p class="facts">
            {row && <State model={row} />}
            <Tags tags={[loaded?.backend, loaded?.decoupled && 'stream', loaded?.stateful && 'stateful']} />
            {versions.map(({ version }) =>
              version === row?.version
                ? version && <span class="muted">Version {version}</span>
                : version && <a href={modelLink({ name: model.name, version })}>Version {version}</a>,
            )}
          </p>
        </div>
        {rates && (
          <Figures
            figures={{
              Rate: formatRate(rates.perSecond),
              Waiting: formatNumber(rates.waiting),
              Latency: formatTime(rates.latencyUs),
              Errors: formatRate(rates.failedPerSecond),
            }}
          />
        )}
      </div>
      {!row && <p class="notice">The repository has no such {versions.length > 0 ? 'version' : 'model'}.</p>}
      {row && errorOf(row) && (
        <pre class="notice bad">
          {loaded && !loaded.outage && 'Its last load failed, and it serves what it had before.\n'}
          {row.reason}
        </pre>
      )}
      {error && (
        <p role="alert" class="notice bad">
          {error} <button onClick={retry}>Try again</button>
        </p>
      )}
      {graph && (
        <button
          class="skip"
          onClick={() => document.querySelector<HTMLElement>('form :is(textarea, input, button)')?.focus()}
        >
          Skip to the request
        </button>
      )}
      {isWide && view}
      {description && (
        <div class={`columns ${graph ? '' : 'plain'}`}>
          <div class="pipeline">{!isWide && view}</div>
          <div class="try">
            {hasChat && <ChatPanel model={model.name} />}
            <RequestPanel
              model={model}
              description={description}
              canDebug={live.status.debug_tensors}
              grpcPort={live.status.grpc_port}
            />
          </div>
          <div class="reference">
            {graph && <StepsTable graph={graph} rates={rates} />}
            {loaded?.addresses && <Addresses addresses={loaded.addresses} />}
            <Signature description={description} />
          </div>
        </div>
      )}
    </>
  )
}
