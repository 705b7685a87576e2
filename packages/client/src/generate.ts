// What the generate routes answer, and any stream of events.
import { decodeGenerateResponse, EVENT_STREAM, EventReader, type GenerateResult } from '@consort/protocol'
import { ConsortError } from '@consort/tensor'
import { cancelled, errorOfStatus, malformedResponse } from './errors.ts'
import type { Download } from './transport.ts'

/** An error that comes with status 200 does not say what kind it is. */
export function toGenerateResult(status: number, json: Buffer): GenerateResult {
  let result: GenerateResult | string
  try {
    result = decodeGenerateResponse(json)
  } catch (cause) {
    throw malformedResponse(cause)
  }
  if (typeof result === 'string') throw errorOfStatus(status, json.toString())
  return result
}

function hasEvents({ headers }: Download): boolean {
  return String(headers['content-type']).toLowerCase().startsWith(EVENT_STREAM)
}

/** Whether a failed request may have met no route, and has surely not run. An older Triton says so with a bare 400. */
export function mayLackRoute(download: Download): boolean {
  const { status, headers } = download
  return (
    !hasEvents(download) && (status === 404 || status === 405 || (status === 400 && headers['content-length'] === '0'))
  )
}

/** Closes the download, however it is left. */
export async function* readEvents<Result>(
  download: Download,
  decode: (status: number, json: Buffer) => Result,
  signal?: AbortSignal,
): AsyncGenerator<Result, void> {
  try {
    let piece = await download.read()
    const { status, headers } = download
    if (!hasEvents(download)) {
      if (status === 200) throw malformedResponse(`its type is ${headers['content-type']}, not ${EVENT_STREAM}`)
      const pieces: Buffer[] = []
      for (; piece; piece = await download.read()) pieces.push(piece)
      throw errorOfStatus(status, Buffer.concat(pieces).toString())
    }

    const reader = new EventReader()
    for (; piece; piece = await download.read()) {
      for (const event of reader.read(piece)) {
        if (signal?.aborted) throw cancelled(signal)
        yield decode(status, event)
      }
    }
    if (status !== 200) throw errorOfStatus(status, '')
    if (reader.isInsideEvent) throw new ConsortError('UNAVAILABLE', 'the stream broke off inside an event')
  } finally {
    download.close()
  }
}
