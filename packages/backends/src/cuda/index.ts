import type { install } from './install.ts'

export { missingCudaLibraries } from './existing.ts'
export { cudaRuntime } from './runtime.ts'

/** The installer is loaded late, since no server needs its libraries. */
export const installCuda: typeof install = async (...args) => (await import('./install.ts')).install(...args)
