import { useEffect, useRef, useState } from 'preact/hooks'
import type { ModelId } from '../api.ts'
import type { Description } from '../live/use-description.ts'
import { Card, Check, Type } from '../parts.tsx'
import { useAnswer } from '../response/use-answer.ts'
import { AnswerView } from '../response/view.tsx'
import { Snippets } from '../snippets/view.tsx'
import { isHalf } from '../tensor/elements.ts'
import { sequenceAfter, type Sequence } from './call.ts'
import { Field } from './field.tsx'
import { ParametersField } from './parameters-field.tsx'
import { useForm } from './use-form.ts'

function SequenceFields({ sequence, onChange }: { sequence: Sequence; onChange: (change: Partial<Sequence>) => void }) {
  return (
    <div class="field sequence" role="group" aria-label="Sequence">
      <label>
        Sequence id
        <input value={sequence.id} onInput={(event) => onChange({ id: event.currentTarget.value })} />
      </label>
      <Check checked={sequence.start} onChange={(start) => onChange({ start })}>
        Start
      </Check>
      <Check checked={sequence.end} onChange={(end) => onChange({ end })}>
        End
      </Check>
    </div>
  )
}

interface Props {
  model: ModelId
  description: Description
  canDebug: boolean
  grpcPort?: number
}

export function RequestPanel({ model, description, canDebug, grpcPort }: Props) {
  const { form, fields, wanted, parametersError, call, update, edit } = useForm(model, description, canDebug)
  const { answer, send, cancel } = useAnswer()
  const [refusals, setRefusals] = useState(0)
  const element = useRef<HTMLFormElement>(null)
  const isRunning = answer?.state === 'running'
  const editSequence = (change: Partial<Sequence>) =>
    update(({ sequence }) => ({ sequence: { ...sequence, ...change } }))

  useEffect(() => {
    const mistake = element.current?.querySelector<HTMLElement>('[aria-invalid=true]')
    mistake?.closest('details')?.setAttribute('open', '')
    mistake?.focus()
  }, [refusals])

  async function submit(event: Event): Promise<void> {
    event.preventDefault()
    if (isRunning) return
    if (!call) return setRefusals(refusals + 1)
    const hasSucceeded = await send(call, canDebug)
    const sent = call.sequence
    if (hasSucceeded && sent) update(({ sequence }) => ({ sequence: sequenceAfter(sent, sequence) }))
  }

  const hasRawBytes = answer?.items.some(({ outputs }) =>
    outputs.some(({ values }) => values.some((value) => typeof value !== 'string')),
  )
  return (
    <>
      <Card title="Request">
        <form
          ref={element}
          noValidate
          onSubmit={(event) => void submit(event)}
          onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && void submit(event)}
        >
          {fields.map((entry) => (
            <Field
              key={entry.spec.name}
              entry={entry}
              showsError={refusals > 0}
              onChange={(change) => edit(entry, change)}
            />
          ))}
          {description.stateful && <SequenceFields sequence={form.sequence} onChange={editSequence} />}
          <ParametersField
            text={form.parameters}
            error={refusals > 0 ? parametersError : undefined}
            onChange={(parameters) => update(() => ({ parameters }))}
          />
          {canDebug && description.inner.length > 0 && (
            <details>
              <summary>Inner tensors to return{form.inner.length > 0 && ` (${form.inner.length})`}</summary>
              <div class="checks">
                {description.inner.map(({ name, ...tensor }) => (
                  <Check
                    key={name}
                    checked={form.inner.includes(name)}
                    onChange={(on) =>
                      update(({ inner }) => ({
                        inner: on ? [...inner, name] : inner.filter((other) => other !== name),
                      }))
                    }
                  >
                    <code>{name}</code> <Type tensor={tensor} />
                  </Check>
                ))}
              </div>
            </details>
          )}
          <div class="actions">
            {/* Not `disabled`, which would drop the focus. */}
            <button type="submit" class="primary" aria-disabled={isRunning}>
              Send
            </button>
            <button type="button" aria-disabled={!isRunning} onClick={cancel}>
              Cancel
            </button>
            <span class="muted spare">Ctrl+Enter sends</span>
          </div>
        </form>
      </Card>
      <AnswerView answer={answer} canDebug={canDebug} />
      <Snippets
        call={call}
        grpcPort={grpcPort}
        binaryOutputs={!!hasRawBytes || wanted.some(({ datatype }) => isHalf(datatype))}
      />
    </>
  )
}
