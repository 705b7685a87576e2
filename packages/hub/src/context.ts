export interface Context {
  /** The interpreter or environment that exports a model, as `--python` names it. */
  readonly python?: string | undefined
  readonly signal: AbortSignal
  /** Something that takes a while begins. */
  onStep(text: string): void
  onProgress(file: string, receivedBytes: number, totalBytes: number): void
}
