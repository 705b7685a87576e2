/**
 * Where the build puts the workers' entry files, and it points this at the same folder in the published package. They
 * are used bundled in a checkout too, since a thread would take ten times as long to load their modules one by one.
 */
export const WORKER_FOLDER = new URL('../../../dist/lib/', import.meta.url)
