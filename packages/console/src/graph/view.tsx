import type { Graph } from '@consort/protocol'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { counted } from '../format.ts'
import type { ModelRates } from '../live/rates.ts'
import { Card } from '../parts.tsx'
import { Drawing } from './drawing.tsx'
import type { Layout } from './layout.ts'

/** Below this the text is hard to read, so a graph scrolls instead, unless the user zooms out. */
const READABLE_SCALE = 0.8
const ZOOM_STEP = 1.25
/** A taller graph scrolls in its frame, so that the rest of the page stays in reach. */
const TALLEST_PX = 1300

function Legend({ graph: { edges, max_inflight_requests: limit } }: { graph: Graph }) {
  const keys = {
    streams: edges.some(({ streams }) => streams) && 'a value for each item of a stream',
    when: edges.some(({ role }) => role === 'when' || role === 'unless') && 'a condition',
    otherwise: edges.some(({ role }) => role === 'otherwise') && 'fills skipped rows',
  }
  return (
    <p class="legend">
      {Object.entries(keys).map(
        ([kind, text]) =>
          text && (
            <span key={kind}>
              <svg width="28" height="8" class={`edge ${kind}`} aria-hidden="true">
                <path d="M3 4h24" />
                {kind === 'streams' && <path d="M3 4h24" class="beads" />}
              </svg>
              {text}
            </span>
          ),
      )}
      {limit > 0 && <span>max_inflight_requests: {limit}</span>}
    </p>
  )
}

export function GraphView({ graph, layout, rates }: { graph: Graph; layout: Layout; rates?: ModelRates }) {
  const frame = useRef<HTMLDivElement>(null)
  const [frameWidth, setFrameWidth] = useState(0)
  const [zoom, setZoom] = useState<number>()
  const scale = zoom ?? Math.min(1, Math.max(READABLE_SCALE, frameWidth / layout.width))
  /** The point of the layout to put in the middle of the frame, once it has its new scale. */
  const centre = useRef<{ x: number; y: number } | undefined>(layout.nodes.find(({ kind }) => kind === 'step'))

  function scrollTo({ x, y }: { x: number; y: number }): void {
    const element = frame.current!
    element.scrollTo(x * scale - element.clientWidth / 2, y * scale - element.clientHeight / 2)
  }

  function zoomTo(next: number | undefined): void {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = frame.current!
    centre.current = { x: (scrollLeft + clientWidth / 2) / scale, y: (scrollTop + clientHeight / 2) / scale }
    setZoom(next && Math.min(2, Math.max(0.1, next)))
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setFrameWidth(frame.current?.clientWidth ?? 0))
    observer.observe(frame.current!)
    return () => observer.disconnect()
  }, [])
  useLayoutEffect(() => {
    if (frameWidth === 0 || !centre.current) return
    scrollTo(centre.current)
    centre.current = undefined
  }, [scale, frameWidth])

  const slowest = layout.nodes.find((node) => node.kind === 'step' && node.step.number === rates?.bottleneck)
  const share = rates?.steps.get(rates.bottleneck ?? 0)?.share ?? 0
  const isLarge = layout.height * scale > TALLEST_PX || layout.width * scale > frameWidth + 40
  const fit = () => zoomTo(Math.min(1, frameWidth / layout.width, (innerHeight - 250) / layout.height))
  const showSlowest = () =>
    frame.current!.querySelector('.bottleneck')?.scrollIntoView({ block: 'center', inline: 'center' })
  const tools = (
    <>
      <span class="muted">{counted(graph.steps.length, 'step')}</span>
      <div class="tools">
        <button aria-label="Zoom out" onClick={() => zoomTo(scale / ZOOM_STEP)}>
          −
        </button>
        <button aria-label="Zoom in" onClick={() => zoomTo(scale * ZOOM_STEP)}>
          +
        </button>
        <button onClick={zoom ? () => zoomTo(undefined) : fit}>{zoom ? 'Reset' : 'Fit'}</button>
      </div>
    </>
  )
  return (
    <Card title="Pipeline" aside={tools} class="graph">
      <p class="verdict">
        {slowest?.kind === 'step' ? (
          <span>
            <b>{slowest.step.model}</b>, step {slowest.step.number}, takes {Math.round(share * 100)}% of the time
          </span>
        ) : (
          <span class="muted">
            {graph.steps.length > 1 ? 'Under load, the bottleneck is marked.' : 'One step takes all the time.'}
          </span>
        )}
        <button aria-label="Show the bottleneck" aria-disabled={!slowest} onClick={showSlowest}>
          Show
        </button>
      </p>
      <div
        ref={frame}
        class={`scroller frame ${isLarge ? 'long' : ''}`}
        role="group"
        aria-label="Graph of the steps"
        tabIndex={0}
      >
        <Drawing layout={layout} rates={rates} scale={scale} />
      </div>
      <Legend graph={graph} />
    </Card>
  )
}
