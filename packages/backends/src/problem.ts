export type FieldPath = readonly (string | number)[]

/** Why a model cannot load, and which field of its config is the one to look at. */
export class LoadProblem extends Error {
  readonly path: FieldPath
  readonly fix: string | undefined

  constructor(message: string, path: FieldPath = [], fix?: string) {
    super(message)
    this.path = path
    this.fix = fix
  }
}

export function parameterProblem(name: string, problem: string): LoadProblem {
  return new LoadProblem(`parameter '${name}' ${problem}`, ['parameters', name])
}
