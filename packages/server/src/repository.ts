// The repository calls, whose parameters mean the same on both fronts.
import { FILE_PARAMETER } from '@consort/protocol'
import type { IndexRow } from '@consort/runtime'
import { invalidArgument } from '@consort/tensor'
import type { FrontContext } from './front.ts'

type Parameters = readonly (readonly [key: string, value: unknown])[]

export async function modelIndex({ service }: FrontContext, onlyReady = false): Promise<IndexRow[]> {
  const rows = await service.control.index(onlyReady)
  return rows.map((row) => (row.reason === undefined ? row : { ...row, reason: service.redact(row.reason) }))
}

export function loadModel({ service, options }: FrontContext, name: string, parameters: Parameters): Promise<void> {
  let config: string | undefined
  const files: [string, Uint8Array][] = []
  for (const [key, value] of parameters) {
    if (key === 'config') {
      if (typeof value !== 'string') throw invalidArgument("load parameter 'config' must be a string that holds JSON")
      config = value || undefined
    } else if (key.startsWith(FILE_PARAMETER)) {
      if (!(value instanceof Uint8Array))
        throw invalidArgument(`load parameter '${key}' must be bytes, which over HTTP is a string of base64`)
      files.push([key.slice(FILE_PARAMETER.length), value])
    } else {
      throw invalidArgument(`unrecognized load parameter '${key}'; there are 'config' and 'file:VERSION/NAME'`)
    }
  }
  return service.control.load(name, {
    config,
    files: Object.fromEntries(files),
    refusesCode: !options.allowsCodeUpload,
  })
}

export function unloadModel({ service }: FrontContext, name: string, parameters: Parameters): Promise<void> {
  const [, dependents = false] = parameters.find(([key]) => key === 'unload_dependents') ?? []
  if (typeof dependents !== 'boolean') throw invalidArgument("unload parameter 'unload_dependents' must be a boolean")
  return service.control.unload(name, dependents)
}
