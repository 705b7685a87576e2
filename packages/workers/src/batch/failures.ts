/** How many of each model's batches have failed on this thread. */
const failedBatches = new WeakMap<object, number>()

/** No request was at fault, so the model cannot batch as its config says. The warning comes ever more rarely. */
export function warningOfBatch(model: { readonly name: string }, cause: string): string | undefined {
  const count = (failedBatches.get(model) ?? 0) + 1
  failedBatches.set(model, count)
  if (!/^10*$/.test(String(count))) return undefined
  const fix = `if that keeps happening, remove its 'dynamic_batching'`
  return `a batch of model '${model.name}' failed, but its requests succeeded one by one (${cause}); ${fix}`
}
