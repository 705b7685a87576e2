/**
 * Where the build puts the code that hosts run, and it points this at the same folder in the published package. That
 * code is used bundled in a checkout too, since a thread would take ten times as long to load its modules one by one.
 */
export const HOST_FOLDER = new URL('../../../../dist/lib/host/', import.meta.url)
