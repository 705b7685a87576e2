import { fileURLToPath } from 'node:url'

/** The interpreter of the environment that `npm run setup -- --tests` makes. */
export const PYTHON = fileURLToPath(new URL('../.venv/bin/python', import.meta.url))

/** One that has PyTorch, TensorFlow and the forests' libraries, such as that of `npm run setup -- --frameworks`. */
export const FRAMEWORKS_PYTHON =
  process.env.CONSORT_FRAMEWORKS_PYTHON || fileURLToPath(new URL('../.cache/frameworks/bin/python', import.meta.url))
