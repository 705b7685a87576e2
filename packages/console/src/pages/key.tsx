import { useState } from 'preact/hooks'
import { setApiKey } from '../key.ts'
import { Card } from '../parts.tsx'

/** The next poll of the status tries the key. */
export function KeyForm({ refusedKey }: { refusedKey: string }) {
  const [text, setText] = useState('')
  const [tried, setTried] = useState(refusedKey)
  function submit(event: Event): void {
    event.preventDefault()
    setApiKey(text.trim())
    setTried(text.trim())
  }
  return (
    <Card title="This server needs an API key" class="key">
      {refusedKey !== '' && refusedKey === tried && (
        <p role="alert" class="notice bad">
          The server does not accept that key.
        </p>
      )}
      <form class="actions" onSubmit={submit}>
        <input
          type="password"
          aria-label="API key"
          autocomplete="off"
          required
          pattern="\s*[!-~]+\s*"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button>Use key</button>
      </form>
    </Card>
  )
}
