import type { GpuStatus, WorkerStatus } from '@consort/protocol'
import { counted, formatBytes } from '../format.ts'
import type { Live } from '../live/use-live.ts'
import { Card, Figures, Scroller } from '../parts.tsx'
import { modelLink } from '../route.ts'

const STATES = { starting: ['Starting', 'warn'], idle: ['Idle', ''], busy: ['Busy', 'busy'], dead: ['Dead', 'bad'] }

function Row({ worker }: { worker: WorkerStatus }) {
  const [label, tone] = STATES[worker.state]
  return (
    <tr>
      <th scope="row">
        {worker.backend}{' '}
        <span class="muted">
          {worker.id}/{worker.thread}
        </span>
      </th>
      <td>
        <span class={`state ${tone}`}>{label}</span>
      </td>
      <td class="number">{worker.restarts}</td>
      <td>
        <div class="links">
          {worker.models.map((model) => {
            const colon = model.lastIndexOf(':')
            return (
              <a key={model} href={modelLink({ name: model.slice(0, colon), version: model.slice(colon + 1) })}>
                {model}
              </a>
            )
          })}
        </div>
      </td>
    </tr>
  )
}

function GpuFigures({ gpu }: { gpu: GpuStatus }) {
  const { budget_bytes: budget, used_bytes: used } = gpu
  const figures = {
    'Tensor memory': budget > 0 ? `${formatBytes(used)} of ${formatBytes(budget)}` : 'None reserved',
    Uploaded: formatBytes(gpu.uploaded_bytes),
    Downloaded: formatBytes(gpu.downloaded_bytes),
  }
  return <Figures figures={figures} />
}

export function WorkersPage({ live }: { live: Live }) {
  const { workers, gpus = [] } = live.status
  const devices = [...new Set([...workers, ...gpus].map(({ device }) => device))].sort()
  return (
    <>
      <div class="title">
        <h1>Workers</h1>
      </div>
      {devices.map((device) => {
        const own = workers.filter((worker) => worker.device === device)
        const gpu = gpus.find((gpu) => gpu.device === device)
        const summary = `${own.filter(({ state }) => state === 'busy').length} of ${counted(own.length, 'worker')} busy`
        return (
          <Card
            key={device}
            title={device.toUpperCase().replace(':', ' ')}
            aside={<span class="muted">{summary}</span>}
          >
            {gpu && <GpuFigures gpu={gpu} />}
            {own.length > 0 && (
              <Scroller label={`Workers on ${device}`}>
                <table class="workers">
                  <thead>
                    <tr>
                      <th>Worker</th>
                      <th>State</th>
                      <th class="number">Restarts</th>
                      <th>Models</th>
                    </tr>
                  </thead>
                  <tbody>
                    {own.map((worker) => (
                      <Row key={`${worker.id}/${worker.thread}`} worker={worker} />
                    ))}
                  </tbody>
                </table>
              </Scroller>
            )}
          </Card>
        )
      })}
      {workers.length === 0 && <p class="muted">No worker is running, since no model needs one.</p>}
    </>
  )
}
