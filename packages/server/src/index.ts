export type { Front, FrontOptions } from './front.ts'
export { startHttp } from './http/front.ts'
export type { HttpOptions } from './http/options.ts'
