import type { DataType } from '@consort/tensor'

/** A data type as config files spell it. */
export function configType(datatype: DataType): string {
  return datatype === 'BYTES' ? 'TYPE_STRING' : `TYPE_${datatype}`
}

export function toDataType(type: string): DataType {
  return type === 'TYPE_STRING' ? 'BYTES' : (type.slice('TYPE_'.length) as DataType)
}
