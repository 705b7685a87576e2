import { fileURLToPath } from 'node:url'

/** What starts the Python side. The build points this at the copy in the published package. */
export const PYTHON_SCRIPT = fileURLToPath(new URL('../../python/consort_host/__main__.py', import.meta.url))
