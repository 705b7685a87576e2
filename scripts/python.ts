import { fileURLToPath } from 'node:url'

/** The interpreter of the environment that `npm run setup -- --tests` makes. */
export const PYTHON = fileURLToPath(new URL('../.venv/bin/python', import.meta.url))
