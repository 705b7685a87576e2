// One server for all the cases of a file, each of which starts with open gates and an empty journal.
import { listen } from './python-stream-support.ts'
import { openJournal } from './streams-journal.ts'
import { ANY_WIDTH, javascriptModels, pythonModels } from './streams-models.ts'
import { ensemble, pipe, serve, until } from './support.ts'

export const journal = openJournal()
export const js = javascriptModels(journal)
export const py = pythonModels(journal)

/** An ensemble of `models` in a row. */
export const line = (models, maxInflightRequests?) => ensemble(pipe(...models), { ...ANY_WIDTH, maxInflightRequests })

/** The values and any error that a stream gives. Which response has the final flag can depend on timing. */
export const items = async (stream) => (await stream.ended()).filter((heard) => !String(heard).startsWith('final'))

/** Lets all requests end, and forgets them. */
export async function reset(runtime) {
  journal.releaseAll()
  await until(() => runtime.memoryStatus().requests === 0, 'every request to end')
  journal.clear()
}

export async function serveCases(t, models, options = {}) {
  const server = await serve(t, models, options)
  t.afterEach(() => reset(server.runtime))
  const start = (name, x, parameters = {}, more = {}) => listen(server.runtime, name, x, { parameters, ...more })
  return { ...server, start }
}
