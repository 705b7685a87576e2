import { useId } from 'preact/hooks'

interface Props {
  text: string
  error?: string
  onChange: (text: string) => void
}

export function ParametersField({ text, error, onChange }: Props) {
  const id = useId()
  const count = text.split('\n').filter((line) => line.trim()).length
  return (
    <details>
      <summary>Parameters{count > 0 && ` (${count})`}</summary>
      <div class="field">
        <textarea
          aria-label="Parameters"
          aria-describedby={id}
          aria-invalid={error !== undefined}
          rows={2}
          spellcheck={false}
          autocapitalize="off"
          placeholder="max_tokens=64"
          value={text}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
        <div class="field-foot">
          <span id={id} class={error ? 'failing' : 'muted'}>
            {error ?? 'One name=value on each line: a number, true, false or text.'}
          </span>
        </div>
      </div>
    </details>
  )
}
