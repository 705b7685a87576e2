import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { openDecoder } from './decode.ts'
import { openEncoder } from './encode.ts'
import type { DecodeSettings, EncodeSettings } from './settings.ts'
import type { EncodeDefaults } from './tokenizer-config.ts'

type Source = BuiltInSource<EncodeSettings | DecodeSettings> & { readonly defaults: EncodeDefaults }

export async function open({ settings, path, defaults, budgetBytes }: Source) {
  const step = await (settings.kind === 'encode' ? openEncoder(path, settings, defaults) : openDecoder(path, settings))
  return new BuiltInInstance(step, budgetBytes)
}
