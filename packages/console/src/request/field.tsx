import { useId } from 'preact/hooks'
import { formatBytes, messageOf } from '../format.ts'
import type { InputSpec } from '../live/use-description.ts'
import { Check, Choice, Type } from '../parts.tsx'
import { countOf, isFloat } from '../tensor/elements.ts'
import type { Input } from './call.ts'
import { sourcesOf, type Draft } from './draft.ts'
import { SCALES, type Scale } from './pixels.ts'

const LARGEST_FILE_BYTES = 256 * 2 ** 20

export interface Entry {
  readonly spec: InputSpec
  readonly draft: Draft
  /** Either of these, if it is sent. */
  readonly input?: Input
  readonly error?: string
}

interface Props {
  entry: Entry
  /** Errors wait for the first try, so that a field is not red while it is being filled in. */
  showsError: boolean
  onChange: (change: Partial<Draft>) => void
}

function hintFor({ spec: { datatype }, draft: { source }, input }: Entry): string {
  if (source === 'random')
    return isFloat(datatype) ? 'Uniform, from 0 to 1.' : datatype === 'BOOL' ? 'True or false.' : 'From 0 to 9.'
  if (source === 'pixels') return 'Stretched to the shape.'
  if (source === 'file') return datatype === 'BYTES' ? 'Sent as it is, such as a JPEG.' : 'Raw elements, little-endian.'
  if (datatype !== 'BYTES') return 'Commas or spaces between. One value fills the shape.'
  return input && countOf(input.shape) === 1
    ? 'One string. For a larger shape, one on each line.'
    : 'One string on each line.'
}

async function readFile(picker: HTMLInputElement): Promise<Draft['file']> {
  const file = picker.files?.[0]
  picker.setCustomValidity('')
  if (!file) return undefined
  try {
    if (file.size > LARGEST_FILE_BYTES)
      throw new Error(`The console sends files of up to ${formatBytes(LARGEST_FILE_BYTES)}.`)
    const image = await createImageBitmap(file).catch(() => undefined)
    return { name: file.name, bytes: new Uint8Array(await file.arrayBuffer()), image }
  } catch (error) {
    picker.setCustomValidity(messageOf(error))
    picker.reportValidity()
    return undefined
  }
}

function Thumbnail({ image }: { image: ImageBitmap }) {
  const scale = 72 / Math.max(image.width, image.height)
  const draw = (canvas: HTMLCanvasElement | null) =>
    canvas?.getContext('2d')!.drawImage(image, 0, 0, canvas.width, canvas.height)
  return (
    <canvas
      ref={draw}
      width={Math.ceil(image.width * scale)}
      height={Math.ceil(image.height * scale)}
      aria-hidden="true"
    />
  )
}

export function Field({ entry, showsError, onChange }: Props) {
  const { spec, draft, input } = entry
  const { source, file } = draft
  const id = useId()
  const error = showsError ? entry.error : undefined
  const described = { 'aria-describedby': id, 'aria-invalid': error !== undefined }
  const title = (
    <>
      <code>{spec.name}</code> <Type tensor={spec} />
    </>
  )
  return (
    <div class="field" role="group" aria-label={`Input ${spec.name}`}>
      <div class="field-head">
        {spec.optional ? (
          <Check checked={draft.isSent} onChange={(isSent) => onChange({ isSent })}>
            <span class="unseen">Include </span>
            {title} <span class="tag">optional</span>
          </Check>
        ) : (
          <span>{title}</span>
        )}
        {draft.isSent && (
          <Choice
            label={`Source of ${spec.name}`}
            options={sourcesOf(spec)}
            value={source}
            onChange={(source) => onChange({ source })}
          />
        )}
      </div>
      {draft.isSent && (
        <>
          {source === 'text' && (
            <textarea
              aria-label={spec.name}
              {...described}
              rows={spec.datatype === 'BYTES' ? 2 : 1}
              spellcheck={false}
              value={draft.text}
              onInput={(event) => onChange({ text: event.currentTarget.value })}
            />
          )}
          {(source === 'file' || source === 'pixels') && (
            <label class="picker">
              {file?.image && <Thumbnail image={file.image} />}
              <span>
                {file ? `${file.name}, ${formatBytes(file.bytes.length)}` : 'Choose a file, or drop one here'}
              </span>
              <input
                type="file"
                aria-label={`File for ${spec.name}`}
                {...described}
                onChange={(event) => void readFile(event.currentTarget).then((file) => onChange({ file }))}
              />
            </label>
          )}
          <div class="field-foot">
            <span id={id} class={error ? 'failing' : 'muted'}>
              {error ? `${spec.name}: ${error}` : hintFor(entry)}
            </span>
            {source === 'pixels' && isFloat(spec.datatype) && (
              <label>
                Scale
                <select
                  value={draft.scale}
                  onChange={(event) => onChange({ scale: event.currentTarget.value as Scale })}
                >
                  {Object.keys(SCALES).map((scale) => (
                    <option key={scale}>{scale}</option>
                  ))}
                </select>
              </label>
            )}
            {(spec.shape.includes(-1) || draft.shape) && (
              <label>
                Shape
                <input
                  class="shape"
                  aria-label={`Shape of ${spec.name}`}
                  {...(draft.shape ? described : {})}
                  placeholder={input?.shape.join(', ') ?? 'auto'}
                  value={draft.shape}
                  onInput={(event) => onChange({ shape: event.currentTarget.value })}
                />
              </label>
            )}
          </div>
        </>
      )}
    </div>
  )
}
