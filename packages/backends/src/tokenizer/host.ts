import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { openDecoder } from './decode.ts'
import { openEncoder } from './encode.ts'
import type { DecodeSettings, EncodeSettings } from './settings.ts'

export async function open({ settings, path, budgetBytes }: BuiltInSource<EncodeSettings | DecodeSettings>) {
  const step = await (settings.kind === 'encode' ? openEncoder(path, settings) : openDecoder(path, settings))
  return new BuiltInInstance(step, budgetBytes)
}
