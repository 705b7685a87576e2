// The `openai` field: which routes a model serves, and which of its tensors stand for theirs.
import { OPENAI_ROUTES, ROUTE_TENSORS, type OpenAiRoute, type RouteTensor } from '@consort/protocol'
import type { Side } from './checks/tensors.ts'
import type { ConfigMessage, OpenAiMessage, TensorMessage } from './message.ts'
import type { OpenAiConfig } from './model.ts'

export function isRoute(name: string): name is OpenAiRoute {
  return OPENAI_ROUTES.includes(name as OpenAiRoute)
}

export function routeTensors(routes: readonly OpenAiRoute[], side: Side): RouteTensor[] {
  const all = routes.flatMap<RouteTensor>((route) => ROUTE_TENSORS[route][`${side}s`])
  return [...new Map(all.map((tensor) => [tensor.name, tensor])).values()]
}

/** The index of the model's tensor that stands for a route's, or -1. A mapped tensor gives up its own name. */
export function indexOfTensor(message: ConfigMessage, side: Side, routeName: string): number {
  const map = new Map(Object.entries(message.openai![`${side}_map`]))
  const tensors: readonly TensorMessage[] = message[side]
  const mapped = tensors.findIndex(({ name }) => map.get(name) === routeName)
  return mapped !== -1 || map.has(routeName) ? mapped : tensors.findIndex(({ name }) => name === routeName)
}

export function toOpenAiConfig(message: ConfigMessage, openai: OpenAiMessage): OpenAiConfig {
  const routes = openai.routes.filter(isRoute)
  const indices = (side: Side) =>
    Object.fromEntries(
      routeTensors(routes, side)
        .map(({ name }) => [name, indexOfTensor(message, side, name)] as const)
        .filter(([, index]) => index !== -1),
    )
  const { aliases, probabilities } = openai
  return { routes, aliases, inputs: indices('input'), outputs: indices('output'), probabilities }
}
