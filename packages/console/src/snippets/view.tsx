import { useMemo, useRef, useState } from 'preact/hooks'
import { serverUrl } from '../api.ts'
import { apiKey } from '../key.ts'
import { Card, Choice, Scroller } from '../parts.tsx'
import type { Call } from '../request/call.ts'
import type { Bytes } from '../tensor/elements.ts'
import { savedName } from './content.ts'
import { writeCurl } from './curl.ts'
import { writePython } from './python.ts'

const LANGUAGES = [
  ['curl', 'curl'],
  ['python', 'Python'],
] as const

function save(name: string, bytes: Bytes): void {
  const href = URL.createObjectURL(new Blob([bytes]))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 10_000)
}

export function Snippets({
  call,
  binaryOutputs,
  grpcPort,
}: {
  call?: Call
  binaryOutputs: boolean
  grpcPort?: number
}) {
  const [language, setLanguage] = useState<'curl' | 'python'>('curl')
  const [copied, setCopied] = useState<{ code: string; note: string }>()
  const block = useRef<HTMLPreElement>(null)
  const hasKey = apiKey() !== undefined
  const code = useMemo(
    () =>
      call &&
      (language === 'curl'
        ? writeCurl(call, serverUrl(), binaryOutputs, hasKey)
        : writePython(call, serverUrl(), grpcPort, hasKey)),
    [call, language, binaryOutputs, grpcPort, hasKey],
  )

  async function copy(code: string): Promise<void> {
    try {
      await navigator.clipboard.writeText(code)
      setCopied({ code, note: 'Copied' })
    } catch {
      // A page that came over plain HTTP from another machine has no clipboard.
      getSelection()?.selectAllChildren(block.current!)
      setCopied({ code, note: 'Selected: press Ctrl+C' })
    }
  }

  const tools = (
    <>
      <span role="status" class="muted">
        {copied?.code === code && copied?.note}
      </span>
      <div class="tools">
        <Choice label="Language" options={LANGUAGES} value={language} onChange={setLanguage} />
        <button aria-disabled={!code} onClick={() => code && void copy(code)}>
          Copy
        </button>
      </div>
    </>
  )
  return (
    <Card title="As code" aside={tools}>
      {code ? (
        <Scroller label="The same call as code" class="code">
          <pre ref={block}>{code}</pre>
        </Scroller>
      ) : (
        <p class="empty">Fill in the request to see it as code.</p>
      )}
      {call?.inputs.map((input) => {
        const name = savedName(call, input)
        return (
          name && (
            <p key={name} class="more">
              <button onClick={() => save(name, input.bytes)}>Save {name}</button>
              <span class="muted">It holds {input.name}, which is too long to write out.</span>
            </p>
          )
        )
      })}
    </Card>
  )
}
