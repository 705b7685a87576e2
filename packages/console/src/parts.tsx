// Small pieces that several pages use.
import type { ModelStatus, TensorMetadata } from '@consort/protocol'
import type { ComponentChildren } from 'preact'
import { useId } from 'preact/hooks'
import { formatShape } from './format.ts'

interface CardProps {
  title: string
  /** Beside the title. */
  aside?: ComponentChildren
  class?: string
  children: ComponentChildren
}

export function Card({ title, aside, class: kind = '', children }: CardProps) {
  const id = useId()
  return (
    <section class={`card ${kind}`} aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  )
}

/** What scrolls must take the focus, or a keyboard cannot scroll it. */
export function Scroller(props: { label: string; class?: string; children: ComponentChildren }) {
  return (
    <div class={`scroller ${props.class ?? ''}`} role="group" aria-label={props.label} tabIndex={0}>
      {props.children}
    </div>
  )
}

export function Figures({ figures }: { figures: Record<string, string> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

export function Type({ tensor }: { tensor: Omit<TensorMetadata, 'name'> }) {
  return <span class="type">{`${tensor.datatype} ${formatShape(tensor.shape)}`}</span>
}

export const errorOf = ({ reason }: ModelStatus): string | undefined =>
  (reason === 'unloaded' ? '' : reason) || undefined

export function stateOf(model: ModelStatus): { label: string; tone: string } {
  if (model.state === 'LOADING') return { label: 'Loading', tone: 'busy' }
  if (model.state === 'UNLOADING') return { label: 'Unloading', tone: 'busy' }
  if (model.loaded?.outage === 'total') return { label: 'Not ready', tone: 'bad' }
  if (model.loaded?.outage) return { label: 'Partly ready', tone: 'warn' }
  if (model.state === 'READY')
    return errorOf(model) ? { label: 'Reload failed', tone: 'warn' } : { label: 'Ready', tone: 'good' }
  return errorOf(model) ? { label: 'Failed', tone: 'bad' } : { label: 'Not loaded', tone: '' }
}

export function State({ model }: { model: ModelStatus }) {
  const { label, tone } = stateOf(model)
  return <span class={`state ${tone}`}>{label}</span>
}

export function Tags({ tags }: { tags: (string | false | undefined)[] }) {
  return <>{tags.map((tag) => tag && <span class="tag">{tag}</span>)}</>
}

interface CheckProps {
  checked: boolean
  onChange: (checked: boolean) => void
  children: ComponentChildren
}

export function Check({ checked, onChange, children }: CheckProps) {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{children}</span>
    </label>
  )
}

interface ChoiceProps<T> {
  label: string
  options: readonly (readonly [T, string])[]
  value: T
  onChange: (value: T) => void
}

/** Radio buttons, drawn as one bar. */
export function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  const name = useId()
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  )
}
