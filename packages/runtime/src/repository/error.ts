import { formatDiagnostic, type Diagnostic } from '@consort/config'
import { ConsortError } from '@consort/tensor'

/** Thrown when a repository has errors. The message lists them all. */
export class RepositoryError extends ConsortError {
  override readonly name = 'RepositoryError'
  /** The warnings too. */
  readonly diagnostics: readonly Diagnostic[]

  constructor(diagnostics: readonly Diagnostic[]) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error')
    super('INVALID_ARG', ['failed to load all models', ...errors.map(formatDiagnostic)].join('\n'))
    this.diagnostics = diagnostics
  }
}
