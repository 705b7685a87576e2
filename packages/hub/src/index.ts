export { checkConvertible, convertToGguf } from './gguf/convert.ts'
export { GGUF_TYPES, type GgufType } from './gguf/encodings.ts'
export { readSafetensors, type StoredTensor } from './safetensors.ts'
