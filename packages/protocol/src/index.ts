export type * from './infer.ts'
export type * from './metadata.ts'
