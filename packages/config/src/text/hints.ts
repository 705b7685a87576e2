// Likely fixes for what people type from memory, from another format or from a template.
import { modelConfigSchema } from '@consort/protocol'
import protobuf from 'protobufjs'
import { closest, didYouMean } from '../suggest.ts'

export const CURLY_QUOTE = /[‘’“”„«»]/
export const PLACEHOLDER = /\$\{[^\s{}]{0,128}\}/
export const FILL_IN = 'fill in this placeholder of a template'

/** What the inference protocol, NumPy and PyTorch call things. */
const OTHER_FIELD_NAMES = new Map(Object.entries({ shape: 'dims', dtype: 'data_type' }))
const OTHER_TYPE_NAMES = new Map(
  Object.entries({ BYTES: 'STRING', FLOAT: 'FP32', DOUBLE: 'FP64', HALF: 'FP16', BFLOAT16: 'BF16', INT: 'INT32' }),
)

/** Each of these ends a message, or is empty. */
export function fieldHint(written: string, fields: readonly string[]): string {
  const usual = OTHER_FIELD_NAMES.get(written)
  if (usual && fields.includes(usual)) return `; did you mean '${usual}'?`
  const homes = [...new Set(blocksWith(written, modelConfigSchema(), 'the top level'))]
  if (homes.length === 0 || closest(written, fields)) return didYouMean(written, fields)
  return `; it belongs in ${homes.slice(0, 3).join(' or ')}, so check the braces`
}

export function enumHint(written: string, names: readonly string[]): string {
  const bare = written.replace(/["']/g, '')
  if (names.includes(bare)) return '; leave out the quotes'
  const type = bare.toUpperCase().replace(/^TYPE_/, '')
  const meant = `TYPE_${OTHER_TYPE_NAMES.get(type) ?? type.replace(/^FLOAT/, 'FP')}`
  const name = names.includes(meant) ? meant : closest(bare, names)
  return name ? `; did you mean ${name}?` : ''
}

export function numberHint(written: string): string {
  if (/^["']-?\d+["']$/.test(written)) return '; leave out the quotes'
  if (/^[−–]/.test(written)) return '; replace the dash with a hyphen'
  return /^(None|null|\?|\*)$/.test(written) ? '; a size that varies is -1' : ''
}

/** For a word or a mark where the syntax has no room for it. */
export function syntaxHint(found: string): string {
  if (PLACEHOLDER.test(found)) return `; ${FILL_IN}`
  if (found === '/') return '; a comment starts with # or //'
  return found.includes('=') ? `; write ':' in place of '='` : ''
}

function blocksWith(name: string, type: protobuf.Type, label: string): string[] {
  return type.fieldsArray.flatMap(({ name: field, resolvedType: inner }) => [
    ...(field === name ? [label] : []),
    ...(inner instanceof protobuf.Type ? blocksWith(name, inner, `'${field}'`) : []),
  ])
}
