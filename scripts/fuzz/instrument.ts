// Rewrites JavaScript so that it tells `coverage.ts` of each statement and branch that it takes.
import type { LoadHook } from 'node:module'
import ts from 'typescript'

const { AmpersandAmpersandToken, BarBarToken, QuestionQuestionToken } = ts.SyntaxKind
const BUILT_FILE = /\/packages\/\w+\/dist\/.*\.js$/

let places = 0

export function instrument(source: string): string {
  const file = ts.createSourceFile('file.js', source, ts.ScriptTarget.Latest, true)
  let result = ''
  let copied = 0
  const insert = (at: number, text: string) => (result += source.slice(copied, (copied = at)) + text)
  const visit = (node: ts.Node): void => {
    const [before, after] = wrapperOf(node) ?? []
    if (before) insert(node.getStart(), before.replace('#', `consortHit(${places++})`))
    ts.forEachChild(node, visit)
    if (after) insert(node.end, after)
  }
  ts.forEachChild(file, visit)
  return result + source.slice(copied)
}

function wrapperOf(node: ts.Node): [before: string, after?: string] | undefined {
  const { parent } = node
  if (ts.isBlock(node)) return undefined
  if (ts.isStatement(node)) {
    if (ts.isBlock(parent) || ts.isCaseOrDefaultClause(parent)) return ['#;']
    return ts.isIfStatement(parent) || ts.isIterationStatement(parent, false) ? ['{#;', '}'] : undefined
  }
  const isBranch =
    (ts.isConditionalExpression(parent) && (node === parent.whenTrue || node === parent.whenFalse)) ||
    (ts.isArrowFunction(parent) && node === parent.body) ||
    (ts.isBinaryExpression(parent) &&
      node === parent.right &&
      [AmpersandAmpersandToken, BarBarToken, QuestionQuestionToken].includes(parent.operatorToken.kind))
  return isBranch ? ['(#,', ')'] : undefined
}

/** Node's hook, for the built packages alone. */
export const load: LoadHook = async (url, context, next) => {
  const loaded = await next(url, context)
  return BUILT_FILE.test(url) ? { ...loaded, source: instrument(String(loaded.source)) } : loaded
}
