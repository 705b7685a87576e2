// What does not change while a model stays loaded.
import type { ConfigJson, Graph, GraphTensor, LoadedStatus, TensorMetadata } from '@consort/protocol'
import { useEffect, useState } from 'preact/hooks'
import { getConfig, getGraph, getMetadata, type ModelId } from '../api.ts'
import { messageOf } from '../format.ts'

/** Graphs are fetched by name, and after reloads those names could lead in a circle. */
const DEEPEST = 8

export interface InputSpec extends TensorMetadata {
  readonly optional: boolean
}

export interface Description {
  readonly inputs: readonly InputSpec[]
  readonly outputs: readonly TensorMetadata[]
  readonly config: ConfigJson
  readonly decoupled: boolean
  readonly stateful: boolean
  /** Whether it serves OpenAI's chat route. */
  readonly chats: boolean
  readonly graph?: Graph
  /** The tensors between its steps, and between those of the ensembles in it. */
  readonly inner: readonly GraphTensor[]
}

async function innerTensors(graph: Graph, signal: AbortSignal, depth = 0): Promise<GraphTensor[]> {
  if (depth > DEEPEST) return []
  const outer = new Set([...graph.inputs, ...graph.outputs].map(({ name }) => name))
  const ensembles = graph.steps.filter(({ backend }) => backend === 'ensemble')
  const nested = ensembles.map(async ({ model, version, number }) => {
    const prefix = ensembles.filter((other) => other.model === model).length > 1 ? `${model}#${number}` : model
    // An ensemble keeps serving with a step that the repository has since let go.
    const tensors = await getGraph({ name: model, version: version > 0 ? String(version) : undefined }, signal).then(
      (inner) => innerTensors(inner, signal, depth + 1),
      () => [],
    )
    return tensors.map((tensor) => ({ ...tensor, name: `${prefix}/${tensor.name}` }))
  })
  const all = [...graph.edges.filter(({ name }) => !outer.has(name)), ...(await Promise.all(nested)).flat()]
  return [...new Map(all.map((tensor) => [tensor.name, tensor])).values()]
}

async function describe(model: ModelId, loaded: LoadedStatus, signal: AbortSignal): Promise<Description> {
  const [{ inputs, outputs }, config, graph] = await Promise.all([
    getMetadata(model, signal),
    getConfig(model, signal),
    loaded.backend === 'ensemble' ? getGraph(model, signal) : undefined,
  ])
  const configured = (config.input ?? []) as { name: string; optional?: boolean }[]
  return {
    inputs: inputs.map((input) => ({
      ...input,
      optional: configured.some((c) => c.name === input.name && c.optional),
    })),
    outputs,
    config,
    decoupled: loaded.decoupled,
    stateful: loaded.stateful,
    chats: (config.openai as { routes?: string[] } | undefined)?.routes?.includes('chat') ?? false,
    graph,
    inner: graph ? await innerTensors(graph, signal) : [],
  }
}

/** Keeps the last description while the model is away, so that its form keeps what was typed. */
export function useDescription(model: ModelId, loaded: LoadedStatus | undefined, epoch: number) {
  const [state, setState] = useState<{ description?: Description; error?: string }>({})
  const [attempt, setAttempt] = useState(0)
  useEffect(() => {
    if (!loaded) return
    const controller = new AbortController()
    const { signal } = controller
    const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b)
    describe(model, loaded, signal).then(
      (fresh) => {
        if (!signal.aborted) setState(({ description: old }) => ({ description: isSame(old, fresh) ? old : fresh }))
      },
      (error: unknown) => {
        if (!signal.aborted) setState(({ description }) => ({ description, error: messageOf(error) }))
      },
    )
    return () => controller.abort()
  }, [model.name, model.version, loaded?.load_id, epoch, attempt])
  return { ...state, retry: () => setAttempt(attempt + 1) }
}
