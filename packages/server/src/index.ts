export { startHttp, type HttpFront } from './http/front.ts'
export type { HttpOptions } from './http/options.ts'
