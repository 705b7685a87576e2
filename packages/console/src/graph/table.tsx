// The graph as a table: all of a long pipeline at one glance, and its wiring for those who cannot see the lines.
import type { Graph } from '@consort/protocol'
import { formatNumber, formatRate, formatTime } from '../format.ts'
import type { ModelRates } from '../live/rates.ts'
import { Card, Scroller } from '../parts.tsx'
import { stepLink } from './drawing.tsx'

function wiring({ edges }: Graph, number: number): string {
  const reads = edges
    .filter(({ to }) => to === number)
    .map(
      ({ name, from, role }) =>
        `${role === 'data' ? '' : `${role} `}${name} from ${from ? `step ${from}` : 'the request'}`,
    )
  return `Reads ${reads.join(', ') || 'nothing'}`
}

export function StepsTable({ graph, rates }: { graph: Graph; rates?: ModelRates }) {
  return (
    <Card title="Steps" aside={<span class="muted">over the last 5 s</span>}>
      <Scroller label="Table of steps">
        <table class="steps">
          <thead>
            <tr>
              <th>Step</th>
              <th class="number">Rate</th>
              <th class="number spare">Waiting</th>
              <th class="number spare">Running</th>
              <th class="number spare">Queue</th>
              <th class="number">Latency</th>
              <th class="number">Share</th>
            </tr>
          </thead>
          <tbody>
            {graph.steps
              .toSorted((a, b) => a.number - b.number)
              .map((step) => {
                const own = rates?.steps.get(step.number)
                const isBottleneck = rates?.bottleneck === step.number
                return (
                  <tr key={step.number} class={isBottleneck ? 'slowest' : own?.share ? '' : 'quiet'}>
                    <th scope="row" title={wiring(graph, step.number)}>
                      <div class="numbered">
                        <span class="muted">{step.number}</span>
                        <a href={stepLink(step)}>{step.model}</a>
                      </div>
                      <span class="unseen">{`${isBottleneck ? 'The bottleneck. ' : ''}${wiring(graph, step.number)}`}</span>
                    </th>
                    <td class="number">{formatRate(own?.perSecond)}</td>
                    <td class="number spare">{formatNumber(own?.waiting ?? 0)}</td>
                    <td class="number spare">{formatNumber(own?.running ?? 0)}</td>
                    <td class="number spare">{formatTime(own?.queueUs)}</td>
                    <td class="number">{formatTime(own?.latencyUs)}</td>
                    <td class="number">{Math.round((own?.share ?? 0) * 100)}%</td>
                  </tr>
                )
              })}
          </tbody>
        </table>
      </Scroller>
    </Card>
  )
}
