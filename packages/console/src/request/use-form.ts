import { useMemo, useState } from 'preact/hooks'
import type { ModelId } from '../api.ts'
import { messageOf } from '../format.ts'
import type { Description, InputSpec } from '../live/use-description.ts'
import type { Call, Sequence } from './call.ts'
import { firstDraft, toInput, type Draft } from './draft.ts'
import type { Entry } from './field.tsx'
import { parseParameters, type Parameters } from './parameters.ts'

interface Form {
  /** By `keyOf` their input. */
  readonly drafts: ReadonlyMap<string, Draft>
  readonly inner: readonly string[]
  readonly sequence: Sequence
  readonly parameters: string
}

const MOST_REMEMBERED = 16
/** So that following a link to a step and coming back loses nothing. The least recently changed is first. */
const remembered = new Map<string, Form>()
/** A draft becomes a tensor once, so a random one stays the same while other fields change. */
const entries = new WeakMap<Draft, Entry>()

const keyOf = ({ name, datatype, shape, optional }: InputSpec): string =>
  JSON.stringify([name, datatype, shape, optional])

function entryOf(spec: InputSpec, draft: Draft): Entry {
  if (!entries.has(draft)) {
    try {
      entries.set(draft, { spec, draft, input: draft.isSent ? toInput(spec, draft) : undefined })
    } catch (error) {
      entries.set(draft, { spec, draft, error: messageOf(error) })
    }
  }
  return entries.get(draft)!
}

function parametersOf(text: string): { parameters?: Parameters; error?: string } {
  try {
    return { parameters: parseParameters(text) }
  } catch (error) {
    return { error: messageOf(error) }
  }
}

function emptyForm(): Form {
  return {
    drafts: new Map(),
    inner: [],
    parameters: '',
    sequence: { id: String(1 + Math.floor(Math.random() * 999_999)), start: true, end: false },
  }
}

/** `call` is there when every field makes sense. */
export function useForm(model: ModelId, description: Description, canDebug: boolean) {
  const [form, setForm] = useState(() => remembered.get(model.name) ?? emptyForm())
  const firstDrafts = useMemo(() => description.inputs.map(firstDraft), [description])

  function update(change: (form: Form) => Partial<Form>): void {
    setForm((old) => {
      const next = { ...old, ...change(old) }
      remembered.delete(model.name)
      remembered.set(model.name, next)
      if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value!)
      return next
    })
  }

  function edit({ spec, draft }: Entry, change: Partial<Draft>): void {
    update(({ drafts }) => ({
      drafts: new Map(drafts).set(keyOf(spec), { ...(drafts.get(keyOf(spec)) ?? draft), ...change }),
    }))
  }

  const made = useMemo(() => {
    const fields = description.inputs.map((spec, at) => entryOf(spec, form.drafts.get(keyOf(spec)) ?? firstDrafts[at]!))
    const inner = description.inner.filter(({ name }) => canDebug && form.inner.includes(name))
    const wanted = [...description.outputs, ...inner]
    const { parameters, error: parametersError } = parametersOf(form.parameters)
    const call: Call | undefined = parameters && {
      model,
      streams: description.decoupled,
      inputs: fields.flatMap(({ input }) => input ?? []),
      outputs: inner.length > 0 ? wanted.map(({ name }) => name) : [],
      sequence: description.stateful ? form.sequence : undefined,
      parameters,
    }
    return { fields, wanted, parametersError, call: fields.some(({ error }) => error) ? undefined : call }
  }, [form, description, canDebug])

  return { ...made, form, update, edit }
}
