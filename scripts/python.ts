import { fileURLToPath } from 'node:url'

/** The interpreter of the environment that `npm run setup -- --tests` makes. */
export const PYTHON = fileURLToPath(
  new URL(process.platform === 'win32' ? '../.venv/Scripts/python.exe' : '../.venv/bin/python', import.meta.url),
)
