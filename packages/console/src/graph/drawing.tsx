// Boxes and labels are HTML, which can cut a long name and hold a link. Only the lines are SVG.
import type { GraphStep } from '@consort/protocol'
import { useState } from 'preact/hooks'
import { formatNumber, formatRate, formatTime } from '../format.ts'
import type { ModelRates } from '../live/rates.ts'
import { Type } from '../parts.tsx'
import { modelLink } from '../route.ts'
import { isTyped, shortName, type Box, type Layout, type Link } from './layout.ts'

const place = ({ x, y, width, height }: Box) => ({
  left: `${x - width / 2}px`,
  top: `${y - height / 2}px`,
  width: `${width}px`,
  height: `${height}px`,
})

export function stepLink({ model, version }: GraphStep): string {
  return modelLink({ name: model, version: version > 0 ? String(version) : undefined })
}

function Step({ step, box, rates }: { step: GraphStep; box: Box; rates?: ModelRates }) {
  const own = rates?.steps.get(step.number)
  const isBottleneck = rates?.bottleneck === step.number
  const traits = [
    step.for_each && 'for_each',
    step.decoupled && 'stream',
    step.stateful && 'stateful',
    step.backend,
  ].filter(Boolean)
  return (
    <div
      class={`step ${isBottleneck ? 'bottleneck' : ''} ${step.backend === 'ensemble' ? 'nested' : ''}`}
      style={place(box)}
    >
      <div class="step-name">
        <span class="muted">{step.number}</span>
        <a href={stepLink(step)} title={step.model}>
          {step.model}
        </a>
      </div>
      <div class="step-traits" title={traits.join(' · ')}>
        {!!own?.failedPerSecond && <span class="failing">{formatRate(own.failedPerSecond)} fail · </span>}
        {traits.join(' · ')}
      </div>
      <dl>
        <div>
          <dt>rate</dt>
          <dd>{formatRate(own?.perSecond)}</dd>
        </div>
        <div>
          <dt>waiting</dt>
          <dd>{formatNumber(own?.waiting ?? 0)}</dd>
        </div>
        <div>
          <dt>latency</dt>
          <dd>{formatTime(own?.latencyUs)}</dd>
        </div>
      </dl>
      {isBottleneck && <strong class="flag">Bottleneck</strong>}
    </div>
  )
}

function Label({ link: { edges, label } }: { link: Link }) {
  if (!label) return null
  return (
    <div class={`edge-label ${label.isStacked ? 'stacked' : ''}`} style={place(label)}>
      {edges.map((edge) => (
        <div title={edge.name}>
          {edge.role !== 'data' && <b>{edge.role} </b>}
          {shortName(edge.name)} {isTyped(edge) && <Type tensor={edge} />}
        </div>
      ))}
    </div>
  )
}

export function Drawing({ layout, rates, scale }: { layout: Layout; rates?: ModelRates; scale: number }) {
  const [active, setActive] = useState<string>()
  const { width, height, nodes, links } = layout
  return (
    <div class="sheet" style={{ width: `${width * scale}px`, height: `${height * scale}px` }}>
      <div
        class={`drawing ${layout.isDense ? 'dense' : ''}`}
        style={{ width: `${width}px`, height: `${height}px`, transform: `scale(${scale})` }}
      >
        <svg width={width} height={height} aria-hidden="true">
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX="1"
            refY="4"
            markerWidth="7"
            markerHeight="7"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0 8 4 0 8z" />
          </marker>
          {links.map(({ from, to, path, edges: [edge] }) => (
            <g
              class={`edge ${edge!.role} ${edge!.streams ? 'streams' : ''} ${from === active || to === active ? 'active' : ''}`}
            >
              <path d={path} marker-end="url(#arrow)" />
              {edge!.streams && <path d={path} class="beads" />}
            </g>
          ))}
        </svg>
        {nodes.map((node) => (
          <div
            key={node.id}
            onPointerEnter={() => setActive(node.id)}
            onPointerLeave={() => setActive(undefined)}
            onFocusIn={() => setActive(node.id)}
            onFocusOut={() => setActive(undefined)}
          >
            {links.map((link) => link.to === node.id && <Label link={link} />)}
            {node.kind === 'step' ? (
              <Step step={node.step} box={node} rates={rates} />
            ) : (
              <div class={`end of-${node.kind}`} style={place(node)} title={`${node.kind} ${node.tensor.name}`}>
                <span>{shortName(node.tensor.name)}</span>
                <Type tensor={node.tensor} />
              </div>
            )}
          </div>
        ))}
      </div>
    </div>
  )
}
