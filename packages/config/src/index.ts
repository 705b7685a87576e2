export * from './diagnostic.ts'
export type * from './model.ts'
export type * from './plan.ts'
